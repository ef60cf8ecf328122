#include "policysearch/learner/step_rule.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/base/statistics.hpp"

namespace policysearch {

void StepOptions::declare(OptionTable& table) {
  policy.declare_unclocked(table);
  table.add("gamma", &gamma, kFraction, "Discount factor.");
  table.add("learning_rate", &learning_rate, kNonNegative,
            warm.share_of_rate == 1
                ? "The policy's step size."
                : message("The policy's step size. From a clone, the default is ",
                          learning_rate * warm.share_of_rate, "."));
  table.add("decay_steps", &decay_steps, kNonNegative,
            "Steps over which step sizes fall linearly to a twentieth. 0 keeps them constant.");
  if (warm.ease_steps > 0) {
    table.add("ease_steps", &ease_steps, kNonNegative,
              message("The policy is held for half of these steps while values are learned, and "
                      "then let go by degrees. From a clone, the default is ",
                      warm.ease_steps, "."));
  }
  declare_num_envs(table, num_envs);
  table.add_choice("update", &update, {"auto", "manual"},
                   "In your own loop, whether observe() updates when an update is due.");
}

void StepOptions::complete(const Setup& setup) {
  if (setup.start) policy.kind = setup.start->options().kind;
  if (!setup.is_warm()) return;
  if (!setup.options.contains("ease_steps")) ease_steps = warm.ease_steps;
  if (!setup.options.contains("learning_rate")) learning_rate *= warm.share_of_rate;
}

// An untrained critic would lead a good policy astray.
double StepOptions::ease(Index steps) const {
  constexpr double kFirstShare = 0.003;
  if (steps >= ease_steps) return 1;
  const double left = 2 * static_cast<double>(ease_steps - steps) / static_cast<double>(ease_steps);
  return left > 1 ? 0 : std::pow(kFirstShare, left);
}

double StepOptions::decay(Index steps) const {
  constexpr double kFinalShare = 0.05;
  if (decay_steps == 0) return 1;
  return 1 - (1 - kFinalShare) *
                 std::min(static_cast<double>(steps) / static_cast<double>(decay_steps), 1.0);
}

void CriticTraining::declare(OptionTable& table) {
  std::vector<std::string> kinds = kFunctionKinds;
  kinds.insert(kinds.begin(), "auto");
  table.add_choice("critic", &kind, kinds,
                   "The critic's function. By default the policy's, or an MLP if that is linear.");
  table.add("critic_learning_rate", &learning_rate, kNonNegative, "The critic's step size.");
}

void CriticTraining::complete(const PolicyOptions& policy) {
  if (kind == "auto") kind = policy.kind == "linear" ? "mlp" : policy.kind;
}

FunctionOptions CriticTraining::function(FunctionOptions policy) const {
  policy.kind = kind;
  return policy;
}

void declare_optimizer(OptionTable& table, std::string& optimizer) {
  table.add_choice("optimizer", &optimizer, {"adam", "sgd"}, "How gradients become steps.");
}

void declare_entropy_weight(OptionTable& table, double& weight) {
  table.add("entropy_weight", &weight, kNonNegative, "Weight of the entropy bonus.");
}

void declare_discount_gradient(OptionTable& table, bool& discount) {
  table.add("discount_gradient", &discount, "Weigh step t by gamma^t, as the exact gradient does.");
}

void declare_kl_bound(OptionTable& table, double& bound) {
  table.add("kl_bound", &bound, kPositive,
            "The mean KL divergence for each step that an update may have.");
}

void declare_noise_correlation(OptionTable& table, double& correlation) {
  table.add(
      "noise_correlation", &correlation, kFraction,
      "Of the exploration noise from one step to the next. Near 1 it pushes one way for long.");
}

Policy starting_policy(const Setup& setup, const PolicyOptions& options) {
  const Spaces& spaces = setup.problem.spaces;
  if (setup.start) setup.start->spaces().require_match(spaces, "the starting policy");
  if (setup.start && setup.start->has_clock()) Policy::refuse_clock("This method");
  Policy policy = setup.start ? *setup.start : Policy(spaces, options, setup.seed);

  policy.set_epsilon(std::nullopt);
  // Moments, gradients and spare copies, for the policy and for critics of its size.
  require_memory(24.0 * sizeof(float) * static_cast<double>(policy.approximator().size()),
                 "Training this policy", "Use smaller hidden layers or a lower basis.");
  return policy;
}

void fail_as_diverged() {
  fail<NumericalError>(
      "The update diverged to NaN or infinity, and was undone. Lower learning_rate and "
      "critic_learning_rate.");
}

void require_sound(const Buffer<float>& gradient) {
  if (!all_moderate(gradient)) fail_as_diverged();
}

void require_continuous(const Space& actions, std::string_view algorithm, bool bounded) {
  if (actions.has_categories()) {
    fail(algorithm, " needs continuous actions, but these are discrete. Use PPO, or QLearning.");
  }
  for (Index i = 0; bounded && i < actions.size(); ++i) {
    if (actions.bounded(i)) continue;
    fail(algorithm, " needs finite action bounds, but action[", i, "] has (", actions.low[i], ", ",
         actions.high[i], "). Give the action space its real limits, or use PPO.");
  }
}

}  // namespace policysearch
