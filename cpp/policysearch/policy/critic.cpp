#include "policysearch/policy/critic.hpp"

#include <cmath>

#include "policysearch/policy/critic_pass.hpp"

namespace policysearch {

void CriticOptions::declare(OptionTable& table) {
  table.add_choice("kind", &kind, kFunctionKinds, "The critic's function of the observation.");
  FunctionOptions::declare(table);
}

Critic::Critic(const Space& observations, const FunctionOptions& options, std::uint64_t seed)
    : approximator_(make_critic(observations, 0, options, Random(seed, Purpose::kCriticStart))) {}

double Critic::unit() const {
  return targets_.spread() > 0 ? targets_.spread() : std::abs(targets_.mean());
}

void Critic::values(Rows<const double> observations, std::span<double> values,
                    ThreadPool& pool) const {
  const double centre = targets_.mean();
  const double scale = unit();
  approximator_.for_each_tile(observations.rows, pool, [&](Range rows) {
    approximator_.outputs(observations.slice(rows), {&values[rows.begin], rows.size(), 1});
    for (double& value : slice(values, rows)) value = centre + scale * value;
  });
}

void Critic::adapt_to_targets(std::span<const double> targets, Buffer<float>& scaled) {
  const bool first = targets_.count() == 0;
  const double old_centre = targets_.mean();
  const double old_unit = unit();
  targets_.merge(Moments(targets));
  const double centre = targets_.mean();
  const double scale = unit() > 0 ? 1 / unit() : 0;
  // The first targets' mean is a better guess than zero, so then the values do move.
  if (!first) {
    approximator_.transform_outputs(old_unit * scale, (old_centre - centre) * scale);
  }
  scaled.resize(targets.size());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    scaled[i] = static_cast<float>((targets[i] - centre) * scale);
  }
}

void Critic::persist(const Archive& archive) {
  approximator_.persist(archive);
  targets_.persist(archive / "targets");
}

}  // namespace policysearch
