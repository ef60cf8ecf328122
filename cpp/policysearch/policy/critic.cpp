#include "policysearch/policy/critic.hpp"

#include <cmath>

namespace policysearch {

void CriticOptions::declare(OptionTable& table) {
  table.add_choice("kind", &kind, kFunctionKinds, "The critic's function of the observation.");
  FunctionOptions::declare(table);
}

// Starting at exactly zero prefers no scale of reward.
Critic::Critic(const Space& observations, const FunctionOptions& options, std::uint64_t seed)
    : approximator_(observations, 1, options) {
  approximator_.initialize(Random(seed, Purpose::kCriticStart), 0);
}

double Critic::unit() const {
  return targets_.spread() > 0 ? targets_.spread() : std::abs(targets_.mean());
}

void Critic::values(Rows<const double> observations, std::span<double> values,
                    ThreadPool& pool) const {
  const double centre = targets_.mean();
  const double scale = unit();
  approximator_.for_each_tile(observations.rows, pool, [&](Range rows) {
    Pass pass(approximator_.function(), rows.size());
    approximator_.forward(observations.slice(rows), pass);
    for (Index i = 0; i < rows.size(); ++i)
      values[rows.begin + i] = centre + scale * pass.outputs[0][i];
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
    approximator_.function().transform_outputs(approximator_.parameters().data(), old_unit * scale,
                                               (old_centre - centre) * scale);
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
