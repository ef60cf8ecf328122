// The actor-critic on minibatches from a replay memory. A step that an earlier policy μ took counts
// for ρ = min(c, π(a | s) / μ(a | s)), in the critic's update as in the policy's (Degris, White and
// Sutton 2012, with the truncation of Espeholt et al. 2018). Truncation leaves a small bias.
#include <cmath>

#include "policysearch/gradient/off_policy.hpp"
#include "policysearch/gradient/rules.hpp"
#include "policysearch/learner/step_learner.hpp"

namespace policysearch {
namespace {

struct ReplayActorCriticOptions : OffPolicyOptions {
  double max_importance = 2;
  double entropy_weight = 0.003;

  ReplayActorCriticOptions() {
    num_envs = 16;
    replay_size = 50'000;
    updates_per_step = 1.0 / 32;
    learning_rate = 2e-4;
    critic.learning_rate = 3e-3;
    decay_steps = 1'000'000;
    warm = {60'000, 0.1};
  }

  void declare(OptionTable& table) {
    table.add("max_importance", &max_importance, kPositive,
              "Where importance weights are truncated.");
    declare_entropy_weight(table, entropy_weight);
    OffPolicyOptions::declare(table);
  }
};

class ReplayActorCritic final : public OffPolicyRule {
 public:
  using Options = ReplayActorCriticOptions;

  ReplayActorCritic(const Setup& setup, const Options& options)
      : OffPolicyRule(setup, options, {}), options_(options) {}

 private:
  void add_gradients(const Tile& tile) const override {
    const Transitions& steps = tile.steps;
    const Approximator& actor = policy().approximator();
    Pass pass(actor.function(), tile.samples);
    const ScratchBlock actions(steps.actions.columns());
    TileRow log_probs;
    actor.forward(steps.observations.view(), pass);
    load_block(steps.actions.view(), actions);
    policy().distribution().log_prob(policy().head(pass), actions, log_probs);

    TileRow importance{};
    const auto largest = static_cast<float>(std::log(options_.max_importance));
    for (Index i = 0; i < pass.count; ++i) {
      const float log_ratio = std::min(log_probs[i] - *steps.log_probs[i], largest);
      importance[i] = log_ratio > -30 ? std::exp(log_ratio) : 0;  // subnormal numbers are slow
      tile.tally.extra += importance[i];
    }

    const TileRow next_values =
        CriticPass(critics(), steps.next_observations.view(), tile.samples).values();
    TileRow weights = fit_critics(tile, next_values, &importance);  // δ
    for (Index i = 0; i < pass.count; ++i) weights[i] *= tile.share * importance[i];
    policy().distribution().backward(policy().head(pass), actions, weights,
                                     tile.share * static_cast<float>(options_.entropy_weight),
                                     pass.output_gradient,
                                     tile.policy_gradient + actor.function().shape().parameters);
    actor.backward(pass, tile.policy_gradient);
  }

  Metrics metrics() const override {
    Metrics metrics = OffPolicyRule::metrics();
    metrics.push_back({"importance", latest().extra});
    return metrics;
  }

  Options options_;
};

}  // namespace

Algorithm replay_actor_critic() {
  return step_algorithm<ReplayActorCritic>(
      "ReplayActorCritic",
      "The actor-critic on a replay memory, with truncated importance weights.", 1'000'000);
}

}  // namespace policysearch
