// The driver of episode rules. With an environment it runs the episodes; without one, the caller
// does.
#pragma once

#include "policysearch/experience/collector.hpp"
#include "policysearch/learner/episode_rule.hpp"

namespace policysearch {

class EpisodeLearner final : public Learner, Actor {
 public:
  EpisodeLearner(const Algorithm& algorithm, const Setup& setup, Options resolved,
                 const EpisodeRuleOptions& options, std::unique_ptr<EpisodeRule> rule);

  Metrics iterate() override;
  const Policy& policy() const override { return rule_->policy(); }
  Index steps() const override { return collector_.log().steps() + added_steps_; }
  Index capped_episodes() const override { return collector_.capped_episodes(); }
  void lose_track() override { collector_.lose_track(); }

  // The caller's loop. There is one more observation than there are actions.
  void add_episode(Rows<const double> observations, Rows<const double> actions);
  // From the episodes since the last update; no metrics if there is nothing to learn from.
  Metrics update();

  EpisodeRule& rule() { return *rule_; }
  std::span<const Episode> pending() const { return finished_; }

 private:
  void act(Range environments, StepData& data) override;
  void observe(Range environments, const StepData& data) override;
  void abandon_episodes() override;
  void record(Index index, const double* observation);
  void keep_finished();
  void persist(const Archive& archive) override;

  std::unique_ptr<EpisodeRule> rule_;
  EpisodeRuleOptions options_;
  Collector collector_;
  bool has_environment_;
  std::vector<Episode> running_;  // one for each environment
  Buffer<std::uint64_t> draws_;   // how many actions each has taken
  std::vector<Episode> finished_;
  Index earlier_starts_ = 0;
  Index added_steps_ = 0;
  Index added_episodes_ = 0;
};

template <class Rule>
Algorithm episode_algorithm(std::string name, std::string summary, Index default_steps,
                            Algorithm::Kind kind = Algorithm::kEpisode) {
  using RuleOptions = Rule::Options;
  const auto make = [](const Algorithm& algorithm, const Setup& setup) -> std::unique_ptr<Learner> {
    auto options = parse_options<RuleOptions>(setup.options);
    options.num_envs = environment_count(setup, options.num_envs);
    options.complete(setup);
    return std::make_unique<EpisodeLearner>(algorithm, setup, OptionTable::of(options).get(),
                                            options, std::make_unique<Rule>(setup, options));
  };
  return {std::move(name), std::move(summary),        kind,
          default_steps,   lend_options<RuleOptions>, make};
}

}  // namespace policysearch
