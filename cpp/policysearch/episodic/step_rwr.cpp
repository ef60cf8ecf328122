// Reward-weighted regression in its step-based form (Peters and Schaal 2007): explore in action
// space, weigh each step by its transformed reward to come, and fit the policy to the steps by
// weighted maximum likelihood. A learned baseline keeps early steps from always looking the best.
#include "policysearch/episodic/rules.hpp"
#include "policysearch/episodic/weights.hpp"
#include "policysearch/estimate/returns.hpp"
#include "policysearch/gradient/on_policy.hpp"
#include "policysearch/learner/step_learner.hpp"

namespace policysearch {
namespace {

struct StepRwrOptions : EpisodeOptions {
  RewardTransformation transformation;
  std::string baseline = "value";
  Index epochs = 3;
  Index batch_size = 256;

  StepRwrOptions() {
    transformation.beta = 1;
    decay_steps = 1'000'000;
  }

  void declare(OptionTable& table) {
    transformation.declare(table);
    table.add_choice("baseline", &baseline, {"none", "value"},
                     "Subtracted from the reward to come: nothing, or a learned value.");
    table.add("epochs", &epochs, kCount, "Passes over each rollout.");
    table.add("batch_size", &batch_size, kCount, "Samples in each gradient step.");
    EpisodeOptions::declare(table);
    table.remove("discount_gradient");
  }
};

class StepRwr final : public OnPolicyRule {
 public:
  using Options = StepRwrOptions;

  StepRwr(const Setup& setup, const Options& options)
      : OnPolicyRule(setup, options, options.need(), options.baseline == "value"),
        options_(options) {}

 private:
  Metrics improve(const Transitions& batch, ScoreSum& scores, ThreadPool& pool) override {
    const bool has_critic = options_.baseline == "value";
    returns_.resize(batch.size());
    discounted_returns(batch.rewards.view(), batch.outcomes.view(), options_.gamma,
                       returns_.view());
    std::vector<double> advantages(batch.size());
    if (has_critic) critic().values(batch.observations.view(), advantages, pool);
    std::ranges::transform(returns_.flat(), advantages, advantages.begin(), std::minus());

    const auto fit_policy = [&] {
      const std::vector<double> relative = relative_scores(advantages);
      if (relative.empty()) return;
      const std::vector<double> weights = options_.transformation.weights(relative);
      order_.for_each_minibatch(
          batch.size(), options_.batch_size, options_.epochs, random(), [&](Chosen rows) {
            const double share = 1 / static_cast<double>(rows.size());
            ascend(scores.over(policy(), rows,
                               FixedWeights{weights, share * static_cast<double>(batch.size())},
                               options_.entropy_weight * share, pool));
          });
    };
    side_by_side(pool, options_.batch_size, fit_policy, [&] {
      if (has_critic)
        fit_critic(batch, returns_.flat(), options_.epochs, options_.batch_size, pool);
    });
    return {};
  }

  Options options_;
  Table<double> returns_;
  RowOrder order_;
};

}  // namespace

Algorithm step_rwr() {
  return step_algorithm<StepRwr>(
      "StepRWR", "Reward-weighted regression on single steps, exploring in action space.",
      1'000'000);
}

}  // namespace policysearch
