// DDPG (Lillicrap et al. 2016): a critic of actions learns from replay, with targets from slow
// copies of both networks, and the policy's mean climbs it. TD3 (Fujimoto, van Hoof and Meger 2018)
// curbs the critic's optimism with the lesser of two critics, noise on the target's action, and a
// policy that moves less often.
#include "policysearch/base/lane_noise.hpp"
#include "policysearch/gradient/off_policy.hpp"
#include "policysearch/gradient/pathwise.hpp"
#include "policysearch/gradient/rules.hpp"
#include "policysearch/learner/step_learner.hpp"

namespace policysearch {
namespace {

template <bool kTwin>
struct DeterministicOptions : ActionCriticOptions {
  double noise_correlation = 0;
  double target_noise = kTwin ? 0.2 : 0;
  double target_noise_clip = 0.5;
  Index policy_delay = kTwin ? 2 : 1;

  DeterministicOptions() { policy.initial_std = 0.2; }

  void declare(OptionTable& table) {
    declare_noise_correlation(table, noise_correlation);
    if (kTwin) {
      table.add("target_noise", &target_noise, kNonNegative,
                "Spread of the noise on the target's action, as a share of half the range.");
      table.add("target_noise_clip", &target_noise_clip, kNonNegative, "The limit of that noise.");
      table.add("policy_delay", &policy_delay, kCount, "Critic updates for each of the policy's.");
    }
    ActionCriticOptions::declare(table);
  }

  void complete(const Setup& setup) {
    require_continuous(setup.problem.spaces.action, kTwin ? "TD3" : "DDPG", true);
    ActionCriticOptions::complete(setup);
  }
};

template <bool kTwin>
class Deterministic final : public OffPolicyRule {
 public:
  using Options = DeterministicOptions<kTwin>;

  Deterministic(const Setup& setup, const Options& options)
      : OffPolicyRule(
            setup, options,
            {kTwin ? 2 : 1, options.tau, true, options.policy_delay, options.noise_correlation}),
        options_(options) {}

 private:
  void add_gradients(const Tile& tile) const override {
    const bool for_critics = !tile.critic_gradients.empty();
    const Policy& actor = for_critics ? target_policy() : policy();
    const Rows<const double> observations =
        (for_critics ? tile.steps.next_observations : tile.steps.observations).view();
    Pass pass(actor.approximator().function(), tile.samples);
    const ScratchBlock actions(tile.steps.actions.columns());
    actor.approximator().forward(observations, pass);
    actor.distribution().mode(actor.head(pass), actions);

    if (for_critics) {  // y = r + γ min Q'(s', μ'(s') + noise)
      bound_actions(actor, actions, pass.count, actions);
      if (options_.target_noise > 0) smooth(actions, tile);
      const TileRow next_values =
          CriticPass(target_critics(), observations, tile.samples, actions).values();
      fit_critics(tile, next_values);
    } else {  // ∇θ Q₁(s, μ(s))
      add_pathwise_gradient(actor, pass, actions, critics().first(1), observations, tile.share, 0,
                            anchor(), tile.policy_gradient);
    }
  }

  void smooth(Block actions, const Tile& tile) const {
    using namespace simd;
    const Floats limit = options_.target_noise_clip;
    for (Index lane = 0; lane < tile.samples.count; lane += kLanes) {
      LaneNoise noise(tile.draws.from(lane), Purpose::kExploration);
      for (Index row = 0; row < actions.rows; ++row) {
        const Floats shift = clamp(options_.target_noise * noise.normal(), -limit, limit);
        store(actions[row] + lane, clamp(load(actions[row] + lane) + shift, -1, 1));
      }
    }
  }

  Options options_;
};

}  // namespace

Algorithm ddpg() {
  return step_algorithm<Deterministic<false>>(
      "DDPG", "The deep deterministic policy gradient, from replay. Bounded continuous actions.",
      50'000);
}

Algorithm td3() {
  return step_algorithm<Deterministic<true>>(
      "TD3", "DDPG with twin critics and a delayed policy. Bounded continuous actions.", 50'000);
}

}  // namespace policysearch
