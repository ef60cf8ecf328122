#include "policysearch/experience/explorer.hpp"

#include <cmath>

namespace policysearch {

Explorer::Explorer(const Spaces& spaces, Index count, std::uint64_t seed, double correlation)
    : seed_(seed),
      correlation_(static_cast<float>(correlation)),
      draws_(count),
      observations_(count, spaces.observation.size()),
      actions_(count, spaces.action.size()),
      log_probs_(count),
      means_(correlation > 0 ? count : 0, 2 * spaces.action.size()),
      noise_(means_.rows(), spaces.action.size()),
      earlier_noise_(noise_) {}

void Explorer::act(const Policy& policy, Range environments, StepData& data) {
  const Index first = environments.begin;
  const Rows<const double> observations = data.observations.slice(environments);
  policy.sample(observations, {seed_, first, &draws_[first]}, actions_.slice(environments),
                &log_probs_[first]);
  std::ranges::copy(observations.flat(), observations_[first]);
  if (correlation_ > 0) correlate(policy, environments);
  policy.action_map().to_valid(actions_.slice(environments), data.actions.slice(environments));
  for (std::uint64_t& draws : slice(std::span(draws_), environments)) ++draws;
}

// The noise keeps its spread: n ← ρ n + √(1 - ρ²) (a - mean).
void Explorer::correlate(const Policy& policy, Range environments) {
  // A row has room for the outputs of any Gaussian, which begin with the means.
  const Rows<double> means{means_[environments.begin], environments.size(),
                           policy.distribution().outputs()};
  policy.approximator().outputs(observations_.slice(environments), means);
  const float fresh = std::sqrt(1 - correlation_ * correlation_);
  for (Index index = environments.begin; index < environments.end; ++index) {
    for (Index i = 0; i < actions_.columns(); ++i) {
      const auto mean = static_cast<float>(means[index - environments.begin][i]);
      earlier_noise_[index][i] = noise_[index][i];
      noise_[index][i] = correlation_ * noise_[index][i] + fresh * (actions_[index][i] - mean);
      actions_[index][i] = mean + noise_[index][i];
    }
  }
}

void Explorer::take_back(Index environment) {
  --draws_[environment];
  if (correlation_ > 0)
    copy_row(earlier_noise_[environment], noise_.columns(), noise_[environment]);
}

void Explorer::persist(const Archive& archive) {
  archive.fixed("noise", noise_.flat());
  archive.fixed("draws", draws_);
  archive.fixed("observations", observations_.flat());
  archive.fixed("actions", actions_.flat());
  archive.fixed("log_probs", log_probs_);
}

}  // namespace policysearch
