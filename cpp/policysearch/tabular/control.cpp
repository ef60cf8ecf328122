// Monte Carlo control, SARSA (Rummery and Niranjan 1994) and Q-learning (Watkins 1989). The
// policy's outputs are the action values, and the three differ only in their targets: see
// backups.hpp.
#include <cmath>

#include "policysearch/learner/online_rule.hpp"
#include "policysearch/learner/step_learner.hpp"
#include "policysearch/tabular/apprenticeship.hpp"
#include "policysearch/tabular/backups.hpp"
#include "policysearch/tabular/rules.hpp"

namespace policysearch {
namespace {

template <Target kTarget>
struct ValueOptions : OnlineOptions {
  double epsilon = 0.1;
  double initial_value = 0;
  std::optional<Index> warmup;
  std::optional<Index> max_steps;

  ValueOptions() {
    policy.kind = "tiles";
    learning_rate = kTarget == Target::kReturn ? 0.02 : 0.2;
    warm.ease_steps = 100'000;
  }

  void declare(OptionTable& table) {
    table.add("epsilon", &epsilon, kFraction,
              "The chance of a random action. It falls with the step size.");
    table.add("initial_value", &initial_value, {-kLargestOption, kLargestOption},
              "Where action values start. A high one makes untried actions look good.");
    if (kTarget == Target::kReturn) declare_max_steps(table, max_steps);
    OnlineOptions::declare(table);
    for (const char* name : {"initial_std", "learning_rate", "warmup_steps"}) table.remove(name);
    table.add("learning_rate", &learning_rate, kFraction,
              "The share of each error that an update removes.");
    table.add(
        "warmup_steps", &warmup, kNonNegative,
        "Steps before learning starts. By default 1,000 if they are needed to scale observations.");
  }

  void complete(const Setup& setup) {
    require_one_choice(setup.problem.spaces.action, "Learning action values");
    OnlineOptions::complete(setup);
    if (!warmup) warmup = starting_policy(setup, policy).approximator().adapts() ? warmup_steps : 0;
    warmup_steps = *warmup;
  }
};

template <Target kTarget>
class ValueControl final : public OnlineRule {
 public:
  using Options = ValueOptions<kTarget>;

  ValueControl(const Setup& setup, const Options& options)
      : OnlineRule(setup, options, {.whole_episodes = kTarget == Target::kReturn}),
        options_(options),
        backups_(setup.problem.spaces, options.num_envs, kTarget, options.gamma) {
    if (!setup.start) learned_policy().approximator().transform_outputs(0, options.initial_value);
    learned_policy().set_epsilon(options.epsilon);
    if (options.ease_steps > 0) apprenticeship_.emplace(policy());
  }

  Need need() const override {
    if (kTarget != Target::kReturn) return OnlineRule::need();
    return {0, stored_episodes() > 0 ? 0 : options_.num_envs, options_.max_steps};
  }

  void abandon_episodes() override {
    OnlineRule::abandon_episodes();
    backups_.abandon_episodes();
  }

  void persist(const Archive& archive) override {
    OnlineRule::persist(archive);
    backups_.persist(archive / "waiting");
    errors_.persist(archive);
    if (apprenticeship_) apprenticeship_->persist(archive / "apprenticeship");
  }

 private:
  void learn(const Transitions& steps, Chosen environments, ThreadPool& /*pool*/) override {
    if (warming_up()) return;
    const double rate = options_.learning_rate * decay();
    Policy& values =
        apprenticeship_ ? apprenticeship_->pupil(learned_policy(), ease()) : learned_policy();
    backups_.learn(values.approximator(), policy(), steps, environments,
                   [&](Pass& pass, Index output, double error) {
                     errors_.add(*pass.outputs[output], error);
                     return rate;
                   });
    if (apprenticeship_ && ease() < 1)
      apprenticeship_->correct(learned_policy(), steps, units().unit, 1 - ease());
    learned_policy().set_epsilon(options_.epsilon * decay());
  }

  void adapt(const Adaptation& adaptation) override {
    if (apprenticeship_) apprenticeship_->adapt(adaptation.observations);
  }

  Metrics metrics() const override { return errors_.metrics(); }

  Options options_;
  Backups backups_;
  RecentErrors errors_;
  std::optional<Apprenticeship> apprenticeship_;
};

constexpr Index kBudget = 500'000;

}  // namespace

Algorithm monte_carlo_control() {
  return step_algorithm<ValueControl<Target::kReturn>>(
      "MonteCarloControl", "Action values from the returns of whole episodes. Discrete actions.",
      kBudget);
}

Algorithm sarsa() {
  return step_algorithm<ValueControl<Target::kNextAction>>(
      "SARSA", "The action values of the exploring policy, step by step. Discrete actions.",
      kBudget);
}

Algorithm q_learning() {
  return step_algorithm<ValueControl<Target::kBestAction>>(
      "QLearning", "The action values of the greedy policy, step by step. Discrete actions.",
      kBudget);
}

}  // namespace policysearch
