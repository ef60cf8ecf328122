// What on-policy rules share: they store the current policy's experience, learn from it once, and
// throw it away. A rule supplies `improve`, and this makes that an all-or-nothing update.
#pragma once

#include "policysearch/estimate/regression.hpp"
#include "policysearch/estimate/returns.hpp"
#include "policysearch/estimate/score.hpp"
#include "policysearch/experience/rollout.hpp"
#include "policysearch/learner/step_rule.hpp"

namespace policysearch {

struct OnPolicyOptions : StepOptions {
  CriticTraining critic;
  std::string optimizer = "adam";
  double target_kl = 0;
  double max_grad_norm = 0;
  double entropy_weight = 0;

  void declare(OptionTable& table);
  void complete(const Setup& setup);
};

// For rules that update after a fixed number of steps, and bootstrap where those stop.
struct RolloutOptions : OnPolicyOptions {
  std::optional<Index> rollout_steps;
  double gae_lambda = 0.95;
  Index steps_per_update = 4096;  // what rollout_steps is worked out from

  void declare(OptionTable& table);
  void complete(const Setup& setup);
  Need need() const { return {.steps = rollout_steps.value_or(1) * num_envs}; }
};

// For rules that update after a number of whole episodes.
struct EpisodeOptions : OnPolicyOptions {
  Index episodes_per_update = 16;
  bool discount_gradient = false;
  std::optional<Index> max_steps;

  void declare(OptionTable& table);
  void complete(const Setup& setup);
  Need need() const { return {0, episodes_per_update, max_steps}; }
};

class OnPolicyRule : public StepRule {
 public:
  void act(Range environments, StepData& data) final { rollout_.act(policy(), environments, data); }
  void observe(Range environments, const StepData& data) final {
    rollout_.observe(environments, data);
  }
  void abandon_episodes() final { rollout_.abandon_episodes(); }
  Need need() const final;
  Metrics update(ThreadPool& pool) final;
  const Policy& policy() const final { return learned_.policy; }
  void persist(const Archive& archive) override;

 protected:
  OnPolicyRule(const Setup& setup, const OnPolicyOptions& options, Need need, bool has_critic);

  // Both normalisers have taken in the batch, and `scores` holds it. A rule that has measured "kl"
  // and "entropy" gives those metrics first; otherwise they are estimated from some of the rows.
  virtual Metrics improve(const Transitions& batch, ScoreSum& scores, ThreadPool& pool) = 0;
  // The update stands, so what a rule learns besides policy and critic may change too.
  virtual void commit() {}

  const Critic& critic() const { return learned_.critic.value(); }
  // The policy that took the batch.
  const Policy& behaviour() const { return before_.policy; }
  Policy& learned_policy() { return learned_.policy; }
  double decay() const { return options_.decay(learned_.steps); }
  double ease() const { return options_.ease(learned_.steps); }
  void ascend(const Buffer<float>& gradient);
  // Sets the policy's parameters to start + length · direction.
  void move_policy(const Buffer<float>& start, std::span<const double> direction, double length);
  void fit_critic(const Transitions& batch, std::span<const double> targets, Index epochs,
                  Index batch_size, ThreadPool& pool);
  // For shuffling; the same within an update.
  Random random() const {
    return {seed_, Purpose::kShuffle, static_cast<std::uint64_t>(learned_.steps)};
  }

 private:
  struct Learned {
    Policy policy;
    Optimizer optimizer;
    std::optional<Critic> critic;
    Optimizer critic_optimizer;
    Index steps = 0;
    double caution = 1;  // divides the policy's learning rate
  };
  static Learned start(const Setup& setup, const OnPolicyOptions& options, bool has_critic);

  Metrics learn_from_batch(ThreadPool& pool);

  OnPolicyOptions options_;
  std::uint64_t seed_;
  Need need_;
  Learned learned_;
  Learned before_;
  Rollout rollout_;
  Transitions batch_;
  ScoreSum scores_;
  Regression regression_;
  Table<double> probes_;
};

}  // namespace policysearch
