// The episodic natural actor-critic (Peters and Schaal 2008). Regressing each episode's return on
// the sum of its scores, R ≈ wᵀ Σₜ γᵗ ∇ log π(aₜ | sₜ) + b, gives the natural gradient w with no
// critic and no Fisher matrix to invert. The step along it has a set KL divergence.
#include <cmath>

#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/estimate/fisher.hpp"
#include "policysearch/estimate/returns.hpp"
#include "policysearch/gradient/on_policy.hpp"
#include "policysearch/gradient/rules.hpp"
#include "policysearch/learner/step_learner.hpp"

namespace policysearch {
namespace {

struct EnacOptions : EpisodeOptions {
  double kl_bound = 0.01;
  double damping = 0.01;

  EnacOptions() {
    policy.hidden = {16};  // a regression on a few episodes cannot fix many parameters
    discount_gradient = true;
    episodes_per_update = 32;
    num_envs = 32;
    decay_steps = 1'000'000;
  }

  void declare(OptionTable& table) {
    declare_kl_bound(table, kl_bound);
    table.add("damping", &damping, kPositive,
              "The regression's ridge, in mean squared sums of scores.");
    EpisodeOptions::declare(table);
    for (const char* name : {"learning_rate", "critic", "critic_learning_rate", "optimizer",
                             "target_kl", "max_grad_norm", "entropy_weight"}) {
      table.remove(name);
    }
  }
};

class Enac final : public OnPolicyRule {
 public:
  using Options = EnacOptions;

  Enac(const Setup& setup, const Options& options)
      : OnPolicyRule(setup, options, options.need(), false), options_(options) {
    require_memory(12.0 * static_cast<double>(options.episodes_per_update) *
                       static_cast<double>(policy().approximator().size()),
                   "A sum of scores for each episode", "Lower episodes_per_update, or use NPG.");
  }

 private:
  Metrics improve(const Transitions& batch, ScoreSum& scores, ThreadPool& pool) override {
    batch.list_episodes(episodes_);
    const Index count = std::ssize(episodes_);
    const Index size = policy().approximator().size();
    to_come_.resize(batch.size());
    discounted_returns(batch.rewards.view(), batch.outcomes.view(), options_.gamma,
                       to_come_.view());
    discounts_within(episodes_, options_.discount_gradient ? options_.gamma : 1, discounts_);
    scores.by_episode(policy(), episodes_, discounts_, 0, sums_, pool);

    // Centring both sides takes the place of the baseline b.
    returns_.resize(count);
    features_.resize(count, size);
    for (Index episode = 0; episode < count; ++episode) {
      returns_[episode] = *to_come_[episodes_[episode].begin];
      std::ranges::copy(sums_[episode], features_[episode]);
    }
    standardize(returns_);
    centre_columns(features_.view());
    const std::vector<double> natural =
        ridge_regression(features_.view(), returns_, options_.damping, pool);

    // The floor bounds the step where the policy has become so sure that F vanishes.
    constexpr double kLeastCurvature = 1e-6;
    std::vector<double> image(size);
    product_.compute(policy(), scores.inputs(), natural, image, pool);
    const double curvature = dot(natural, image) + kLeastCurvature * dot(natural, natural);
    if (curvature > 0) {
      move_policy(policy().approximator().parameters(), natural,
                  std::sqrt(2 * options_.kl_bound * decay() / curvature));
    }
    return {};
  }

  Options options_;
  std::vector<Range> episodes_;
  Table<double> to_come_;
  std::vector<double> discounts_;
  std::vector<Buffer<float>> sums_;
  Table<double> features_;
  std::vector<double> returns_;
  FisherProduct product_;
};

}  // namespace

Algorithm enac() {
  return step_algorithm<Enac>(
      "ENAC", "The episodic natural actor-critic, for policies with few parameters.", 1'000'000);
}

}  // namespace policysearch
