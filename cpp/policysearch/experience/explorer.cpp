#include "policysearch/experience/explorer.hpp"

namespace policysearch {

Explorer::Explorer(const Spaces& spaces, Index count, std::uint64_t seed)
    : seed_(seed),
      draws_(count),
      observations_(count, spaces.observation.size()),
      actions_(count, spaces.action.size()),
      log_probs_(count) {}

void Explorer::act(const Policy& policy, Range environments, StepData& data) {
  const Index first = environments.begin;
  const Rows<const double> observations = data.observations.slice(environments);
  policy.sample(observations, {seed_, first, &draws_[first]}, actions_.slice(environments),
                &log_probs_[first]);
  policy.action_map().to_valid(actions_.slice(environments), data.actions.slice(environments));
  std::ranges::copy(observations.flat(), observations_[first]);
  for (std::uint64_t& draws : slice(std::span(draws_), environments)) ++draws;
}

void Explorer::persist(const Archive& archive) {
  archive.fixed("draws", draws_);
  archive.fixed("observations", observations_.flat());
  archive.fixed("actions", actions_.flat());
  archive.fixed("log_probs", log_probs_);
}

}  // namespace policysearch
