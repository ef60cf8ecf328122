// Advantage actor-critic, the synchronous form of A3C (Mnih et al. 2016): after each short rollout,
// one gradient step for the policy and one for the critic.
#include "policysearch/gradient/on_policy.hpp"
#include "policysearch/gradient/rules.hpp"
#include "policysearch/learner/step_learner.hpp"

namespace policysearch {
namespace {

struct A2cOptions : RolloutOptions {
  A2cOptions() {
    steps_per_update = 256;
    max_grad_norm = 0.5;
    gae_lambda = 0.8;
    learning_rate = 5e-4;
    critic.learning_rate = 3e-3;
    decay_steps = 1'000'000;
    warm = {60'000, 0.1};
  }
};

class A2c final : public OnPolicyRule {
 public:
  using Options = A2cOptions;

  A2c(const Setup& setup, const Options& options)
      : OnPolicyRule(setup, options, options.need(), true), options_(options) {}

 private:
  Metrics improve(const Transitions& batch, ScoreSum& scores, ThreadPool& pool) override {
    estimate_.compute(batch, critic(), options_.gamma, options_.gae_lambda, pool);
    const std::span<double> advantages = estimate_.advantages.flat();
    const double explained = explained_variance(advantages, estimate_.targets.flat());
    standardize(advantages);

    const double scale = 1 / static_cast<double>(batch.size());
    side_by_side(
        pool, batch.size(),
        [&] {
          ascend(scores.over(policy(), order_.all(batch.size()), FixedWeights{advantages, scale},
                             options_.entropy_weight * scale, pool));
        },
        [&] { fit_critic(batch, estimate_.targets.flat(), 1, batch.size(), pool); });
    return {{"explained_variance", explained}};
  }

  Options options_;
  AdvantageEstimate estimate_;
  RowOrder order_;
};

}  // namespace

Algorithm a2c() {
  return step_algorithm<A2c>(
      "A2C", "Advantage actor-critic: one gradient step for each short rollout.", 1'000'000);
}

}  // namespace policysearch
