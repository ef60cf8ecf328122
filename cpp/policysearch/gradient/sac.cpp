// Soft actor-critic (Haarnoja et al. 2018): the policy maximises the lesser of two critics plus α
// times its entropy, and the temperature α is adjusted to hold the entropy at a target.
#include <cmath>
#include <numeric>

#include "policysearch/gradient/off_policy.hpp"
#include "policysearch/gradient/pathwise.hpp"
#include "policysearch/gradient/rules.hpp"
#include "policysearch/learner/step_learner.hpp"

namespace policysearch {
namespace {

struct SacOptions : ActionCriticOptions {
  std::optional<double> temperature;
  std::optional<double> target_entropy;

  SacOptions() {
    policy.squash = true;
    policy.initial_std = 0.8;
  }

  void declare(OptionTable& table) {
    table.add("temperature", &temperature, kNonNegative,
              "A fixed weight of the entropy, in units of reward. By default it is learned.");
    table.add("target_entropy", &target_entropy, {-1e9, 1e9},
              "Where a learned temperature holds the entropy, with the bounds at ±1. By default -1 "
              "for each action.");
    ActionCriticOptions::declare(table);
  }

  void complete(const Setup& setup) {
    require_continuous(setup.problem.spaces.action, "SAC", true);
    ActionCriticOptions::complete(setup);
    if (!target_entropy) target_entropy = -static_cast<double>(setup.problem.spaces.action.size());
  }
};

class Sac final : public OffPolicyRule {
 public:
  using Options = SacOptions;

  Sac(const Setup& setup, const Options& options)
      : OffPolicyRule(setup, options, {2, options.tau}), options_(options) {}

  void persist(const Archive& archive) override {
    OffPolicyRule::persist(archive);
    archive.fixed("log_temperature", log_temperature_);
    temperature_optimizer_.persist(archive / "temperature_optimizer");
  }

 private:
  void add_gradients(const Tile& tile) const override {
    const bool for_critics = !tile.critic_gradients.empty();
    const Rows<const double> observations =
        (for_critics ? tile.steps.next_observations : tile.steps.observations).view();
    Pass pass(policy().approximator().function(), tile.samples);
    const ScratchBlock actions(tile.steps.actions.columns());
    TileRow log_probs;
    policy().approximator().forward(observations, pass);
    policy().distribution().sample(policy().head(pass), tile.draws, actions, log_probs);
    correct_for_squashing(policy(), actions, pass.count, log_probs);
    const float alpha = temperature();

    if (for_critics) {  // y = r + γ (min Q'(s', a') - α log π(a' | s'))
      bound_actions(policy(), actions, pass.count, actions);
      TileRow next_values =
          CriticPass(target_critics(), observations, tile.samples, actions).values();
      for (Index i = 0; i < pass.count; ++i) next_values[i] -= alpha * log_probs[i];
      fit_critics(tile, next_values);
    } else {  // ∇θ (min Q(s, a) - α log π(a | s))
      add_pathwise_gradient(policy(), pass, actions, critics(), observations, tile.share, alpha,
                            anchor(), tile.policy_gradient);
      tile.tally.extra -= std::accumulate(log_probs.begin(), log_probs.begin() + pass.count, 0.0);
    }
  }

  void commit(const Tally& mean) override {
    constexpr float kLargestLog = 20;  // where a target entropy cannot be reached
    shortfall_[0] = static_cast<float>(options_.target_entropy.value() - mean.extra);
    temperature_optimizer_.ascend(log_temperature_, shortfall_, temperature_rate() * decay());
    log_temperature_[0] = std::clamp(log_temperature_[0], -kLargestLog, kLargestLog);
  }

  // After a warm start it must keep up with the critics, however gently the policy moves.
  double temperature_rate() const {
    return options_.ease_steps > 0 ? options_.critic.learning_rate : options_.learning_rate;
  }

  // In the critics' units.
  float temperature() const {
    return options_.temperature ? static_cast<float>(*options_.temperature / units().unit)
                                : std::exp(log_temperature_[0]);
  }

  void adapt(const Adaptation& adaptation) override {
    OffPolicyRule::adapt(adaptation);
    log_temperature_[0] += static_cast<float>(std::log(adaptation.factor));
  }

  Metrics metrics() const override {
    Metrics metrics = OffPolicyRule::metrics();
    metrics.insert(metrics.end(),
                   {{"entropy", latest().extra}, {"temperature", temperature() * units().unit}});
    return metrics;
  }

  Options options_;
  Buffer<float> log_temperature_{std::log(0.2F)};
  Buffer<float> shortfall_{0.0F};
  Optimizer temperature_optimizer_{"adam", 1};
};

}  // namespace

Algorithm sac() {
  return step_algorithm<Sac>(
      "SAC", "Soft actor-critic: the one for costly steps. Bounded continuous actions.", 50'000);
}

}  // namespace policysearch
