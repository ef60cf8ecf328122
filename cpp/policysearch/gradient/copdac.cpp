// The compatible off-policy deterministic actor-critic, COPDAC-Q (Silver et al. 2014). With the
// policy's mean μ and its Jacobian J, the critic is Q(s, a) = V(s) + (a - μ(s))ᵀ J w, so ∇ₐQ = J w.
//   δ = r + γ V(s') - Q(s, a),   θ ← θ + α Jᵀ J w,   w ← w + β δ Jᵀ (a - μ),   v ← v + β δ ∇V(s).
#include <cmath>

#include "policysearch/base/simd.hpp"
#include "policysearch/gradient/pathwise.hpp"
#include "policysearch/gradient/rules.hpp"
#include "policysearch/learner/online_rule.hpp"
#include "policysearch/learner/step_learner.hpp"
#include "policysearch/optimize/optimizer.hpp"

namespace policysearch {
namespace {

struct CopdacOptions : OnlineOptions {
  CriticTraining critic;
  std::string optimizer = "adam";
  double noise_correlation = 0;

  CopdacOptions() {
    num_envs = 16;
    policy.hidden = {32, 32};
    policy.initial_std = 0.2;
    learning_rate = 3e-4;
    critic.learning_rate = 3e-3;
    decay_steps = 1'000'000;
    warm = {300'000, 0.03};
  }

  void declare(OptionTable& table) {
    declare_noise_correlation(table, noise_correlation);
    declare_optimizer(table, optimizer);
    critic.declare(table);
    OnlineOptions::declare(table);
  }

  void complete(const Setup& setup) {
    require_continuous(setup.problem.spaces.action, "COPDAC", false);
    OnlineOptions::complete(setup);
    critic.complete(policy);
  }
};

class Copdac final : public OnlineRule {
 public:
  using Options = CopdacOptions;

  Copdac(const Setup& setup, const Options& options)
      : OnlineRule(setup, options, {.noise_correlation = options.noise_correlation}),
        options_(options),
        critic_(make_critic(setup.problem.spaces.observation, 0,
                            options.critic.function(options.policy),
                            Random(setup.seed, Purpose::kCriticStart))),
        advantage_weights_(policy().approximator().size()),
        policy_part_(options.optimizer, policy().approximator().size()),
        advantage_part_(policy_part_),
        critic_part_(options.optimizer, critic_.size()) {}

  void persist(const Archive& archive) override {
    OnlineRule::persist(archive);
    critic_.persist(archive / "critic");
    archive.fixed("advantage_weights", advantage_weights_);
    policy_part_.optimizer.persist(archive / "optimizer");
    advantage_part_.optimizer.persist(archive / "advantage_optimizer");
    critic_part_.optimizer.persist(archive / "critic_optimizer");
    recent_.persist(archive);
  }

 private:
  struct Part {
    Part(const std::string& method, Index size) : optimizer(method, size), gradient(size) {}
    Optimizer optimizer;
    Buffer<float> gradient;
  };

  void learn(const Transitions& steps, Chosen /*environments*/, ThreadPool& /*pool*/) override {
    if (warming_up()) return;
    const std::array parts{&policy_part_, &advantage_part_, &critic_part_};
    for (Part* part : parts) std::ranges::fill(part->gradient, 0.0F);
    for (Index tile = 0; tile * kTile < steps.size(); ++tile) {
      add_gradients(steps, Range{0, steps.size()}.piece(tile, kTile));
    }
    for (const Part* part : parts) require_sound(part->gradient);

    const double critic_rate = options_.critic.learning_rate * decay();
    policy_part_.optimizer.ascend(learned_policy().approximator().parameters(),
                                  policy_part_.gradient, options_.learning_rate * decay() * ease());
    advantage_part_.optimizer.ascend(advantage_weights_, advantage_part_.gradient, critic_rate);
    critic_part_.optimizer.ascend(critic_.parameters(), critic_part_.gradient, critic_rate);
  }

  void add_gradients(const Transitions& steps, Range rows) {
    using namespace simd;
    const Approximator& actor = policy().approximator();
    const Index actions = steps.actions.columns();
    const float share = 1 / static_cast<float>(steps.size());
    const TileRow next =
        CriticPass({&critic_, 1}, steps.next_observations.slice(rows), {rows.size()}).values();
    CriticPass critic({&critic_, 1}, steps.observations.slice(rows), {rows.size()});
    Pass pass(actor.function(), {.count = rows.size(), .always_in_lanes = true});
    actor.forward(steps.observations.slice(rows), pass);
    const ScratchBlock slopes(pass.outputs.rows);  // ∇ₐQ
    const ScratchBlock noise(actions);             // a - μ
    actor.tangent(advantage_weights_.data(), pass, slopes);
    load_block(steps.actions.slice(rows), noise);

    TileRow errors{};
    for (Index i = 0, row = rows.begin; row < rows.end; ++i, ++row) {
      float value = critic.values()[i];
      for (Index k = 0; k < actions; ++k)
        value += (noise[k][i] -= pass.outputs[k][i]) * slopes[k][i];
      const float error =
          units().target(*steps.rewards[row], *steps.outcomes[row], options_.gamma, next[i]) -
          value;
      recent_.add(units().centre + units().unit * value, units().unit * error);
      errors[i] = share * error;
    }
    critic.add_gradient(errors, critic_part_.gradient.data());

    const auto backward = [&](Part& part, const auto& by_mean) {
      std::ranges::fill(pass.output_gradient.flat(), 0.0F);
      for (Index k = 0; k < actions; ++k) {
        for (Index lane = 0; lane < pass.count; lane += kLanes)
          store(pass.output_gradient[k] + lane, by_mean(k, lane));
      }
      actor.backward(pass, part.gradient.data());
    };
    backward(advantage_part_,
             [&](Index k, Index lane) { return load(&errors[lane]) * load(noise[k] + lane); });
    backward(policy_part_, [&](Index k, Index lane) {
      const Floats slope = share * load(slopes[k] + lane);
      return policy().spaces().action.bounded(k)
                 ? within_bounds(load(pass.outputs[k] + lane), slope, share)
                 : slope;
    });
  }

  void adapt(const Adaptation& adaptation) override {
    adaptation.apply(critic_);
    for (float& weight : advantage_weights_) weight *= static_cast<float>(adaptation.factor);
  }

  Metrics metrics() const override { return recent_.metrics(); }

  Options options_;
  Approximator critic_;
  Buffer<float> advantage_weights_;  // w
  Part policy_part_;
  Part advantage_part_;
  Part critic_part_;
  RecentErrors recent_;
};

}  // namespace

Algorithm copdac() {
  return step_algorithm<Copdac>(
      "COPDAC", "The deterministic policy gradient with a compatible critic. Continuous actions.",
      1'000'000);
}

}  // namespace policysearch
