// The driver of search rules. With an environment it runs the trials; otherwise the caller does.
#pragma once

#include "policysearch/experience/evaluation.hpp"
#include "policysearch/experience/population.hpp"
#include "policysearch/learner/search_rule.hpp"

namespace policysearch {

// The policy, if there are spaces, and the space of its parameters. This completes some options.
struct SearchSetup {
  SearchSetup(const Setup& setup, SearchOptions& options);

  std::optional<Policy> policy;
  SearchSpace space;
};

class SearchLearner final : public Learner {
 public:
  SearchLearner(const Algorithm& algorithm, const Setup& setup, Options resolved,
                const SearchOptions& options, SearchSetup search, std::unique_ptr<SearchRule> rule);

  Metrics iterate() override;
  const Policy& policy() const override;
  Index steps() const override { return steps_; }
  Index capped_episodes() const override { return capped_; }
  void lose_track() override {}  // every episode starts afresh

  // The caller's loop. Until `tell`, `ask` gives the same candidates again. NaN is a failed trial.
  Rows<const double> ask(Rows<const double> contexts = {});
  Metrics tell(std::span<const double> returns);

  const SearchRule& rule() const { return *rule_; }
  const SearchSpace& space() const { return space_; }
  Index evaluations() const { return evaluations_; }
  // The candidate with the highest return so far; the start and -∞ before there is one.
  std::span<const double> best() const { return best_; }
  double best_return() const { return best_return_; }

 private:
  void scale_observations();
  void record(const TrialResults& results);
  Metrics update_rule();
  void follow_mean();
  void bound_candidates();
  Rows<const double> candidates() const {
    return space_.low.empty() ? rule_->candidates() : bounded_.view();
  }
  void persist(const Archive& archive) override;

  SearchOptions options_;
  SearchSpace space_;
  std::optional<Policy> policy_;
  std::unique_ptr<SearchRule> rule_;
  Problem problem_;
  std::optional<Population> population_;

  std::uint8_t asked_ = 0;
  std::uint8_t owns_normalizer_;  // the policy is new, so its observations are ours to scale
  Table<double> contexts_;
  Table<double> bounded_;
  std::vector<double> returns_;
  std::vector<double> best_;
  double best_return_ = -std::numeric_limits<double>::infinity();
  Index evaluations_ = 0;
  Index generations_ = 0;
  Index steps_ = 0;
  Index episodes_ = 0;
  Index capped_ = 0;
  std::vector<double> recent_returns_;
  TrialResults results_;
  std::optional<double> longest_update_;  // in seconds; it decides nothing that is learned
};

// The registry's entry for a search rule, which names its `Options` and is made from a space, them
// and a seed.
template <class Rule>
Algorithm search_algorithm(std::string name, std::string summary) {
  using RuleOptions = Rule::Options;
  const auto make = [](const Algorithm& algorithm, const Setup& setup) -> std::unique_ptr<Learner> {
    auto options = parse_options<RuleOptions>(setup.options);
    SearchSetup search(setup, options);
    options.complete(search.space);
    auto rule = std::make_unique<Rule>(search.space, options, setup.seed);
    return std::make_unique<SearchLearner>(algorithm, setup, OptionTable::of(options).get(),
                                           options, std::move(search), std::move(rule));
  };
  return {std::move(name), std::move(summary),        Algorithm::kSearch,
          3'000'000,       lend_options<RuleOptions>, make};
}

}  // namespace policysearch
