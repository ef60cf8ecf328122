#include "policysearch/tabular/backups.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/estimate/returns.hpp"
#include "policysearch/learner/step_rule.hpp"

namespace policysearch {
namespace {

Index output_of(const Approximator& values, const Transitions& steps, Index row) {
  const Index outputs = values.function().shape().outputs;
  return std::clamp<Index>(static_cast<Index>(*steps.actions[row]), 0, outputs - 1);
}

void move_toward(double target, Approximator& values, const Transitions& steps, Index row,
                 Backups::Rate rate) {
  Pass pass(values.function(), 1);
  values.forward(steps.observations.slice({row, row + 1}), pass);
  const Index output = output_of(values, steps, row);
  const double error = target - *pass.outputs[output];
  if (!(std::abs(error) + std::abs(target) < 1e30)) fail_as_diverged();
  values.nudge(pass, output, static_cast<float>(rate(pass, output, error) * error));
}

}  // namespace

void require_one_choice(const Space& actions, std::string_view what) {
  if (actions.size() == 1 && actions.has_categories()) return;
  fail(what, " needs a Discrete action space, but this one has ", actions.describe(), ". Use ",
       actions.has_categories() ? "PPO." : "SAC or PPO.");
}

Backups::Backups(const Spaces& spaces, Index count, Target target, double gamma)
    : target_(target), gamma_(gamma), waiting_(spaces) {
  waiting_.resize(target == Target::kNextAction ? count : 0);
  abandon_episodes();
}

void Backups::learn(Approximator& values, const Policy& policy, const Transitions& steps,
                    Chosen environments, Rate rate) {
  if (target_ == Target::kReturn) {
    returns_.resize(steps.size());
    discounted_returns(steps.rewards.view(), steps.outcomes.view(), gamma_, returns_.view());
    for (Index row = 0; row < steps.size(); ++row)
      move_toward(*returns_[row], values, steps, row, rate);
    return;
  }
  for (Index row = 0; row < steps.size(); ++row) {
    if (target_ == Target::kNextAction) {
      const Index slot = environments[row];
      if (std::exchange(*waiting_.outcomes[slot], kIdle) != kIdle) {
        Pass next(values.function(), 1);
        values.forward(steps.observations.slice({row, row + 1}), next);
        const double next_value = *next.outputs[output_of(values, steps, row)];
        move_toward(*waiting_.rewards[slot] + gamma_ * next_value, values, waiting_, slot, rate);
      }
      if (*steps.outcomes[row] == kRunning) {
        waiting_.copy_step(steps, row, slot);
        continue;
      }
    }
    move_toward(*steps.rewards[row] + gamma_ * onward_value(values, policy, steps, row), values,
                steps, row, rate);
  }
}

// Where an episode is cut there is no next action, so SARSA takes the expectation over it.
double Backups::onward_value(const Approximator& values, const Policy& policy,
                             const Transitions& steps, Index row) {
  if ((*steps.outcomes[row] & kTerminated) != 0) return 0;
  const Rows<const double> observation = steps.next_observations.slice({row, row + 1});
  Pass next(values.function(), 1);
  values.forward(observation, next);
  double value = 0;
  if (target_ == Target::kBestAction) {
    value = *next.outputs[0];
    for (Index k = 1; k < next.outputs.rows; ++k) value = std::max<double>(value, *next.outputs[k]);
  } else {
    probabilities_.resize(1, next.outputs.rows);
    policy.probabilities(observation, probabilities_.view());
    for (Index k = 0; k < next.outputs.rows; ++k) value += probabilities_[0][k] * *next.outputs[k];
  }
  return value;
}

void Backups::persist(const Archive& archive) {
  const Index count = waiting_.size();
  waiting_.persist(archive);
  archive.require(waiting_.size() == count, "outcomes");
}

}  // namespace policysearch
