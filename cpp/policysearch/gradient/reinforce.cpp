// REINFORCE (Williams 1992): ∇J ≈ the mean over episodes of Σₜ γᵗ (Gₜ - b) ∇ log π(aₜ | sₜ), with
// Monte Carlo returns G and a baseline b that does not depend on the action.
#include "policysearch/estimate/optimal_baseline.hpp"
#include "policysearch/gradient/on_policy.hpp"
#include "policysearch/gradient/rules.hpp"
#include "policysearch/learner/step_learner.hpp"

namespace policysearch {
namespace {

struct ReinforceOptions : OnPolicyOptions {
  Index episodes_per_update = 16;
  std::string weighting = "reward_to_go";
  std::string baseline = "value";
  bool discount_gradient = false;
  std::optional<Index> max_steps;

  // At a constant rate, its noisy steps never settle.
  ReinforceOptions() { decay_steps = 1'000'000; }

  void declare(OptionTable& table) {
    table.add("episodes_per_update", &episodes_per_update, kCount,
              "Episodes in each gradient step.");
    table.add_choice(
        "weighting", &weighting, {"reward_to_go", "episode_return"},
        "Weigh a step by the rewards that follow it, or by those of its whole episode.");
    table.add_choice("baseline", &baseline, {"none", "optimal", "value"},
                     "Subtracted from the weights: nothing, the variance-optimal constant for each "
                     "parameter, or a learned value.");
    table.add("discount_gradient", &discount_gradient,
              "Weigh the reward to go of step t by gamma^t, as the exact gradient does.");
    table.add("max_steps", &max_steps, kCount,
              "Where an episode is cut. By default at the time limit, or else at 100,000 steps.");
    OnPolicyOptions::declare(table);
  }

  void complete(const Setup& setup) {
    OnPolicyOptions::complete(setup);
    if (!setup.problem.fixed_count && !setup.options.contains("num_envs")) {
      num_envs = std::min(num_envs, episodes_per_update);
    }
  }
};

class Reinforce final : public OnPolicyRule {
 public:
  using Options = ReinforceOptions;

  Reinforce(const Setup& setup, const Options& options)
      : OnPolicyRule(setup, options, {0, options.episodes_per_update, options.max_steps},
                     options.baseline == "value"),
        options_(options) {}

  void persist(const Archive& archive) override {
    OnPolicyRule::persist(archive);
    if (options_.baseline == "optimal")
      optimal_.persist(archive / "baseline", policy().approximator().size());
  }

 private:
  Metrics improve(const Transitions& batch, ScoreSum& scores, ThreadPool& pool) override {
    const bool has_critic = options_.baseline == "value";
    for (Table<double>* table : {&returns_, &errors_, &discounts_, &weights_})
      table->resize(batch.size());
    batch.list_episodes(episodes_);
    discounted_returns(batch.rewards.view(), batch.outcomes.view(), options_.gamma,
                       returns_.view());

    std::ranges::fill(errors_.flat(), 0);
    if (has_critic) critic().values(batch.observations.view(), errors_.flat(), pool);
    std::ranges::transform(returns_.flat(), errors_.flat(), errors_[0], std::minus());
    for (const Range episode : episodes_) weigh(episode);

    if (options_.baseline == "optimal") {
      ascend(optimal_.gradient(policy(), scores, episodes_, weights_.flat(), discounts_.flat(),
                               options_.entropy_weight, pool));
      return {};
    }
    const double scale = 1 / static_cast<double>(episodes_.size());
    const auto step = [&] {
      ascend(scores.over(policy(), order_.all(batch.size()), FixedWeights{weights_.flat(), scale},
                         options_.entropy_weight * scale, pool));
    };
    if (!has_critic) {
      step();
      return {};
    }
    constexpr Index kCriticBatch = 256;
    side_by_side(pool, kCriticBatch, step,
                 [&] { fit_critic(batch, returns_.flat(), 1, kCriticBatch, pool); });
    return {{"explained_variance", explained_variance(errors_.flat(), returns_.flat())}};
  }

  // The return of the whole episode is discounted from its start, so it takes no further γᵗ.
  void weigh(Range episode) {
    const bool whole = options_.weighting == "episode_return";
    const double decay = options_.discount_gradient && !whole ? options_.gamma : 1;
    double discount = 1;
    for (Index t = episode.begin; t < episode.end; ++t) {
      *discounts_[t] = discount;
      *weights_[t] = discount * *errors_[whole ? episode.begin : t];
      discount = discount > 1e-20 ? discount * decay : 0;  // subnormal numbers are slow
    }
  }

  void commit() override { optimal_.remember(); }

  Options options_;
  OptimalBaseline optimal_;
  std::vector<Range> episodes_;
  Table<double> returns_;
  Table<double> errors_;  // returns less values
  Table<double> discounts_;
  Table<double> weights_;
  RowOrder order_;
};

}  // namespace

Algorithm reinforce() {
  return step_algorithm<Reinforce>(
      "REINFORCE", "The Monte Carlo policy gradient, from whole episodes.", 1'000'000);
}

}  // namespace policysearch
