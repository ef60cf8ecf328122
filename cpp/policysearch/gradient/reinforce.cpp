// REINFORCE (Williams 1992): ∇J ≈ the mean over episodes of Σₜ γᵗ (Gₜ - b) ∇ log π(aₜ | sₜ), with
// Monte Carlo returns G and a baseline b that does not depend on the action.
#include "policysearch/estimate/optimal_baseline.hpp"
#include "policysearch/gradient/on_policy.hpp"
#include "policysearch/gradient/rules.hpp"
#include "policysearch/learner/step_learner.hpp"

namespace policysearch {
namespace {

struct ReinforceOptions : EpisodeOptions {
  std::string weighting = "reward_to_go";
  std::string baseline = "value";

  // At a constant rate, its noisy steps never settle.
  ReinforceOptions() { decay_steps = 1'000'000; }

  void declare(OptionTable& table) {
    table.add_choice(
        "weighting", &weighting, {"reward_to_go", "episode_return"},
        "Weigh a step by the rewards that follow it, or by those of its whole episode.");
    table.add_choice("baseline", &baseline, {"none", "optimal", "value"},
                     "Subtracted from the weights: nothing, the variance-optimal constant for each "
                     "parameter, or a learned value.");
    EpisodeOptions::declare(table);
  }
};

class Reinforce final : public OnPolicyRule {
 public:
  using Options = ReinforceOptions;

  Reinforce(const Setup& setup, const Options& options)
      : OnPolicyRule(setup, options, options.need(), options.baseline == "value"),
        options_(options) {}

  void persist(const Archive& archive) override {
    OnPolicyRule::persist(archive);
    if (options_.baseline == "optimal")
      optimal_.persist(archive / "baseline", policy().approximator().size());
  }

 private:
  Metrics improve(const Transitions& batch, ScoreSum& scores, ThreadPool& pool) override {
    const bool has_critic = options_.baseline == "value";
    for (Table<double>* table : {&returns_, &errors_, &weights_}) table->resize(batch.size());
    batch.list_episodes(episodes_);
    discounted_returns(batch.rewards.view(), batch.outcomes.view(), options_.gamma,
                       returns_.view());

    std::ranges::fill(errors_.flat(), 0);
    if (has_critic) critic().values(batch.observations.view(), errors_.flat(), pool);
    std::ranges::transform(returns_.flat(), errors_.flat(), errors_[0], std::minus());
    weigh_steps();

    if (options_.baseline == "optimal") {
      ascend(optimal_.gradient(policy(), scores, episodes_, weights_.flat(), discounts_,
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
  void weigh_steps() {
    const bool whole = options_.weighting == "episode_return";
    discounts_within(episodes_, options_.discount_gradient && !whole ? options_.gamma : 1,
                     discounts_);
    for (const Range episode : episodes_) {
      for (Index t = episode.begin; t < episode.end; ++t)
        *weights_[t] = discounts_[t] * *errors_[whole ? episode.begin : t];
    }
  }

  void commit() override { optimal_.remember(); }

  Options options_;
  OptimalBaseline optimal_;
  std::vector<Range> episodes_;
  Table<double> returns_;
  Table<double> errors_;  // returns less values
  std::vector<double> discounts_;
  Table<double> weights_;
  RowOrder order_;
};

}  // namespace

Algorithm reinforce() {
  return step_algorithm<Reinforce>(
      "REINFORCE", "The Monte Carlo policy gradient, from whole episodes.", 1'000'000);
}

}  // namespace policysearch
