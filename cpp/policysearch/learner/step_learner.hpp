// The driver of step rules. With an environment it runs the loop; without one, the caller does.
#pragma once

#include "policysearch/learner/step_rule.hpp"

namespace policysearch {

class StepLearner final : public Learner {
 public:
  StepLearner(const Algorithm& algorithm, const Setup& setup, Options resolved,
              const StepOptions& options, std::unique_ptr<StepRule> rule);

  Metrics iterate() override;
  const Policy& policy() const override { return rule_->policy(); }
  Index steps() const override { return collector_.log().steps(); }
  Index capped_episodes() const override { return collector_.capped_episodes(); }
  void lose_track() override { collector_.lose_track(); }

  // The caller's loop. Row i belongs to environment i, of at most num_envs. `observe` takes the
  // results of the latest `act`, and returns metrics if it made an update.
  void act(Rows<const double> observations, Rows<double> actions);
  Metrics observe(std::span<const double> rewards, Rows<const double> next_observations,
                  std::span<const std::uint8_t> outcomes);
  bool update_due() const { return rule_->need().met(); }
  Metrics update();

 private:
  void meet_need();
  Metrics with_totals(Metrics metrics);
  void persist(const Archive& archive) override;

  std::unique_ptr<StepRule> rule_;
  Collector collector_;
  bool has_environment_;
  bool updates_itself_;
  Index iteration_start_ = 0;
  Index awaited_ = 0;  // results, for the actions that were handed out
};

// The registry's entry for a step rule, which names its `Options` and is made from them and a
// Setup.
template <class Rule>
Algorithm step_algorithm(std::string name, std::string summary, Index default_steps) {
  using RuleOptions = Rule::Options;
  const auto make = [](const Algorithm& algorithm, const Setup& setup) -> std::unique_ptr<Learner> {
    auto options = parse_options<RuleOptions>(setup.options);
    options.num_envs = environment_count(setup, options.num_envs);
    options.complete(setup);
    return std::make_unique<StepLearner>(algorithm, setup, OptionTable::of(options).get(), options,
                                         std::make_unique<Rule>(setup, options));
  };
  return {std::move(name), std::move(summary),        Algorithm::kStep,
          default_steps,   lend_options<RuleOptions>, make};
}

}  // namespace policysearch
