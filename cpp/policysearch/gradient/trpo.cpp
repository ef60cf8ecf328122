// The natural policy gradient (Kakade 2002): the step √(2ε / gᵀF⁻¹g) F⁻¹g gains most among those
// whose KL divergence is ε to second order. TRPO (Schulman et al. 2015) shortens that step until
// the exact divergence is within ε and the surrogate has risen.
#include <cmath>

#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/estimate/divergence.hpp"
#include "policysearch/estimate/fisher.hpp"
#include "policysearch/gradient/on_policy.hpp"
#include "policysearch/gradient/rules.hpp"
#include "policysearch/learner/step_learner.hpp"
#include "policysearch/optimize/conjugate_gradient.hpp"

namespace policysearch {
namespace {

template <bool kLineSearch>
struct NaturalOptions : RolloutOptions {
  double kl_bound = kLineSearch ? 0.01 : 0.005;
  double damping = 0.01;
  std::string solver = "auto";
  Index cg_iterations = 10;
  Index epochs = 5;
  Index batch_size = 256;

  NaturalOptions() {
    num_envs = 32;
    decay_steps = 1'000'000;
    warm.ease_steps = 60'000;
  }

  void declare(OptionTable& table) {
    declare_kl_bound(table, kl_bound);
    table.add("damping", &damping, kPositive, "Added to the diagonal of the Fisher matrix.");
    table.add_choice("solver", &solver, {"auto", "dense", "conjugate_gradient"},
                     "How the Fisher matrix is inverted. By default dense up to 200 parameters.");
    table.add("cg_iterations", &cg_iterations, kCount, "Steps of conjugate gradient.");
    table.add("epochs", &epochs, kCount, "The critic's passes over each rollout.");
    table.add("batch_size", &batch_size, kCount, "Samples in each gradient step.");
    RolloutOptions::declare(table);
    for (const char* name : {"learning_rate", "target_kl"}) table.remove(name);
  }
};

template <bool kLineSearch>
class Natural final : public OnPolicyRule {
 public:
  using Options = NaturalOptions<kLineSearch>;

  Natural(const Setup& setup, const Options& options)
      : OnPolicyRule(setup, options, options.need(), true),
        options_(options),
        dense_(options.solver == "auto" ? size() <= 200 : options.solver == "dense") {
    if (dense_) require_dense_fisher(size(), "Use solver='conjugate_gradient'.");
    // At exactly zero, the first adaptation of the normaliser takes up none of the bound.
    if (!setup.start) learned_policy().approximator().transform_outputs(0, 0);
  }

 private:
  Index size() const { return policy().approximator().size(); }

  Metrics improve(const Transitions& batch, ScoreSum& scores, ThreadPool& pool) override {
    estimate_.compute(batch, critic(), options_.gamma, options_.gae_lambda, pool);
    const std::span<double> advantages = estimate_.advantages.flat();
    const double explained = explained_variance(advantages, estimate_.targets.flat());
    standardize(advantages);

    Metrics metrics;
    side_by_side(
        pool, options_.batch_size, [&] { metrics = step_policy(batch, scores, pool); },
        [&] {
          fit_critic(batch, estimate_.targets.flat(), options_.epochs, options_.batch_size, pool);
        });
    metrics.push_back({"explained_variance", explained});
    return metrics;
  }

  Metrics step_policy(const Transitions& batch, ScoreSum& scores, ThreadPool& pool) {
    const double scale = 1 / static_cast<double>(batch.size());
    const Buffer<float>& sum = scores.over(policy(), order_.all(batch.size()),
                                           FixedWeights{estimate_.advantages.flat(), scale},
                                           options_.entropy_weight * scale, pool);
    const std::vector<double> gradient(sum.begin(), sum.end());
    const std::vector<double> direction = solve(gradient, scores.inputs(), pool);
    const double curvature = dot(gradient, direction);
    const double length = std::sqrt(2 * options_.kl_bound * decay() * ease() / curvature);

    constexpr int kAttempts = 12;
    constexpr double kShrinking = 0.7;
    const Buffer<float> start = policy().approximator().parameters();
    for (int attempt = 0; curvature > 1e-20 && length > 0 && attempt < kAttempts; ++attempt) {
      const double share = std::pow(kShrinking, attempt);
      move_policy(start, direction, share * length);
      if (!kLineSearch) return {};
      const Comparison change =
          compare_policies(behaviour(), policy(), batch.observations.view(), pool);
      if (change.kl <= options_.kl_bound && surrogate_gain(batch, scores, change, pool) > 0) {
        return {{"kl", change.kl}, {"entropy", change.entropy}, {"step_share", share}};
      }
    }
    learned_policy() = behaviour();
    if (!kLineSearch) return {};
    return {{"kl", 0}, {"entropy", entropy_of_behaviour(batch, pool)}, {"step_share", 0}};
  }

  // (F + damping I)⁻¹ g
  std::vector<double> solve(std::vector<double> gradient, Rows<const float> inputs,
                            ThreadPool& pool) {
    if (!dense_) {
      const auto fisher = [&](std::span<const double> vector, std::span<double> product) {
        product_.compute(policy(), inputs, vector, product, pool);
      };
      return conjugate_gradient(fisher, options_.damping, gradient, options_.cg_iterations);
    }
    fisher_.resize(size(), size());
    fisher_matrix(policy(), inputs, fisher_.view(), pool);
    for (Index i = 0; i < size(); ++i) fisher_[i][i] += options_.damping;
    solve_in_place(fisher_.view(), gradient, pool);
    return gradient;
  }

  // The mean of (π / π_old - 1) A, and what the entropy bonus has gained.
  double surrogate_gain(const Transitions& batch, const ScoreSum& scores, const Comparison& change,
                        ThreadPool& pool) {
    log_probs_.resize(batch.size());
    scores.log_probs(policy(), order_.all(batch.size()), log_probs_, pool);
    double gain = 0;
    for (Index row = 0; row < batch.size(); ++row) {
      gain += std::expm1(log_probs_[row] - *batch.log_probs[row]) * *estimate_.advantages[row];
    }
    gain /= static_cast<double>(batch.size());
    if (options_.entropy_weight == 0) return gain;
    return gain + options_.entropy_weight * (change.entropy - entropy_of_behaviour(batch, pool));
  }

  double entropy_of_behaviour(const Transitions& batch, ThreadPool& pool) const {
    return compare_policies(behaviour(), behaviour(), batch.observations.view(), pool).entropy;
  }

  Options options_;
  bool dense_;
  AdvantageEstimate estimate_;
  RowOrder order_;
  FisherProduct product_;
  Table<double> fisher_;
  std::vector<float> log_probs_;
};

}  // namespace

Algorithm npg() {
  return step_algorithm<Natural<false>>(
      "NPG", "The natural policy gradient, in steps of a set KL divergence.", 1'000'000);
}

Algorithm trpo() {
  return step_algorithm<Natural<true>>(
      "TRPO", "Trust region policy optimisation: natural steps, checked by a line search.",
      1'000'000);
}

}  // namespace policysearch
