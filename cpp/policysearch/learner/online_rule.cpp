#include "policysearch/learner/online_rule.hpp"

#include <cmath>

#include "policysearch/base/interrupt.hpp"

namespace policysearch {
namespace {

constexpr Index kLeastToAdaptTo = 64;
constexpr Index kAdaptationPeriod = 1000;
constexpr Index kWarmupPiece = 250;
constexpr double kLongestHorizon = 1000;

}  // namespace

void OnlineOptions::declare(OptionTable& table) {
  StepOptions::declare(table);
  table.add("warmup_steps", &warmup_steps, kNonNegative,
            "Steps before learning starts. They show the units of the task.");
  table.add("iteration_steps", &iteration_steps, kCount,
            "Steps in an iteration: how often metrics are reported and callbacks run.");
}

Metrics RecentErrors::metrics() const {
  const double none = std::numeric_limits<double>::quiet_NaN();
  return {{"value", count_ > 0 ? value_ : none},
          {"td_error", count_ > 0 ? std::sqrt(squared_error_) : none}};
}

void RecentErrors::persist(const Archive& archive) {
  archive.value("recent.count", count_);
  archive.value("recent.value", value_);
  archive.value("recent.squared_error", squared_error_);
}

OnlineRule::OnlineRule(const Setup& setup, const OnlineOptions& options,
                       const Collection& collection)
    : options_(options),
      policy_(starting_policy(setup, options.policy)),
      rollout_(setup.problem.spaces, options.num_envs, setup.seed, collection),
      steps_(setup.problem.spaces),
      next_adaptation_(std::max(options.warmup_steps, kLeastToAdaptTo)),
      observations_(setup.problem.spaces.observation.size()) {}

Need OnlineRule::need() const {
  return {.steps =
              std::clamp<Index>(options_.warmup_steps - seen_, 1, kWarmupPiece) - rollout_.steps()};
}

Metrics OnlineRule::update(ThreadPool& pool) {
  Index rounds = 0;
  while (rollout_.take(steps_, environments_)) {
    take_statistics();
    learn(steps_, environments_, pool);
    if (++rounds % (2 * kWarmupPiece) == 0) poll_interrupt();
  }
  return rounds > 0 ? metrics() : Metrics();
}

void OnlineRule::take_statistics() {
  for (Index row = 0; row < steps_.size(); ++row) {
    const std::array result{*steps_.rewards[row],
                            (*steps_.outcomes[row] & kTerminated) != 0 ? 1.0 : 0.0};
    observations_.add(steps_.observations[row]);
    results_.add(result.data());
  }
  const bool untrained = warming_up();
  seen_ += steps_.size();
  if (seen_ < next_adaptation_) return;
  next_adaptation_ = seen_ + std::min(seen_, kAdaptationPeriod);

  policy_.approximator().adapt(observations_);
  // Before any learning, the new centre is a better guess than the old, so then the values do move.
  const ValueUnits before = std::exchange(units_, fitting_units());
  adapt({observations_, untrained ? 1 : before.unit / units_.unit,
         untrained ? 0 : (before.centre - units_.centre) / units_.unit});
  observations_ = Moments(steps_.observations.columns());
}

// The centre is the best value for a critic that is blind to the observation, and the unit is the
// size of that critic's errors.
ValueUnits OnlineRule::fitting_units() const {
  const double onward = options_.gamma * (1 - results_.mean(1));
  const double centre = results_.mean(0) / std::max(1 - onward, 1 / kLongestHorizon);
  const double unit = std::hypot(results_.spread(0), options_.gamma * centre * results_.spread(1));
  if (unit > 0) return {centre, unit};
  return {centre, results_.mean(0) != 0 ? std::abs(results_.mean(0)) : 1};
}

void OnlineRule::persist(const Archive& archive) {
  policy_.persist(archive / "policy");
  rollout_.persist(archive / "rollout");
  archive.value("learned_steps", seen_);
  archive.value("next_adaptation", next_adaptation_);
  observations_.persist(archive / "observations");
  results_.persist(archive / "results");
  archive.value("value_centre", units_.centre);
  archive.value("value_unit", units_.unit);
}

}  // namespace policysearch
