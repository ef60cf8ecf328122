#include "policysearch/estimate/cloning.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/estimate/imitation.hpp"
#include "policysearch/estimate/score.hpp"

namespace policysearch {
namespace {

// The entropy bonus keeps logits finite, so a learner that goes on from here can still explore.
void raise_likelihood(Policy& policy, Optimizer& optimizer, const Lessons& lessons,
                      const Imitation& schedule, Random random, ThreadPool& pool) {
  constexpr double kEntropyWeight = 0.1;
  const std::optional<double> epsilon = policy.epsilon();
  policy.set_epsilon(std::nullopt);
  ScoreSum scores;
  scores.set_batch(policy, lessons.observations.view(), lessons.targets.view(), pool);
  const std::vector<double> ones(lessons.size(), 1);
  const double share = 1 / static_cast<double>(schedule.batch_size);
  schedule.follow(policy, optimizer, lessons.size(), random, [&](Chosen rows) -> const auto& {
    return scores.over(policy, rows, FixedWeights{ones, share}, kEntropyWeight * share, pool);
  });
  policy.set_epsilon(epsilon);
}

}  // namespace

void CloningOptions::declare(OptionTable& table) {
  table.add("steps", &steps, kCount, "");
  table.add("batch_size", &batch_size, {1, 1e6}, "");
  table.add("learning_rate", &learning_rate, kPositive, "");
  table.add("std", &spread, {1e-6, 1e6}, "");
}

Policy clone_behaviour(Policy policy, Rows<const double> observations, Rows<const double> actions,
                       const CloningOptions& options, ThreadPool& pool) {
  if (policy.has_clock())
    fail("A policy with a clock cannot be fitted to observations. See DMP.from_demonstration.");
  if (observations.rows == 0) fail("There must be at least one observation to fit.");
  require_moderate(observations, "observations");
  require_moderate(actions, "actions");
  const Spaces& spaces = policy.spaces();
  Lessons lessons(spaces);
  lessons.observations.append(observations);
  lessons.targets.resize(actions.rows);
  policy.action_map().to_own(actions, lessons.targets.view());
  constexpr float kNearlySaturated = 3;  // tanh reaches a bound only at infinity
  for (float& target : policy.options().squash ? lessons.targets.flat() : std::span<float>())
    target = std::clamp(target, -kNearlySaturated, kNearlySaturated);

  Approximator& function = policy.approximator();
  function.adapt(Moments(observations));
  Optimizer optimizer("adam", function.size());
  const Imitation schedule{
      options.steps, options.batch_size,
      options.learning_rate.value_or(policy.options().kind == "mlp" ? 0.005 : 0.05)};
  const Random random(options.seed, Purpose::kShuffle);
  if (spaces.action.has_categories()) {
    raise_likelihood(policy, optimizer, lessons, schedule, random, pool);
  } else {
    schedule.train(policy, optimizer, lessons, random, pool);
  }
  if (!all_finite(function.parameters()))
    fail<NumericalError>("The fit diverged. Lower learning_rate.");
  policy.set_spread(options.spread);
  policy.mark_as_cloned();
  return policy;
}

}  // namespace policysearch
