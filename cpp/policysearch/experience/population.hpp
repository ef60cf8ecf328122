// Scores many sets of parameters for one policy, each by whole episodes of its deterministic
// actions. All candidates meet the same scenarios, so their differences owe nothing to luck.
#pragma once

#include <memory>

#include "policysearch/base/statistics.hpp"
#include "policysearch/experience/collector.hpp"
#include "policysearch/policy/policy.hpp"

namespace policysearch {

// Trial number c · episodes + k is candidate c on scenario first_scenario + k.
struct Trials {
  const Policy& policy;
  Rows<const double> candidates;  // each in place of the parameters of the policy's function
  Index episodes;
  Index first_scenario;
  double gamma = 1;
  std::optional<Index> max_steps = {};
  bool measures_observations = false;

  Index size() const { return candidates.rows * episodes; }
};

// A trial's results do not depend on which others ran with it, so a population can be shared out.
struct TrialResults {
  struct Episode {
    double total_reward;
    double discounted_reward;
    Index length;
    bool capped;  // at kEpisodeCap
  };
  std::vector<Episode> episodes;  // one for each trial
  // If they are measured, a row for each trial: the means of its observations, and then the sums of
  // their squared deviations.
  Table<double> observed;

  Moments observations() const;
};

class Population {
 public:
  // `count` environments are made, unless the problem has lanes.
  Population(const Problem& problem, Index count, std::uint64_t seed);

  // On lanes, a candidate that drives the system to overflow gets a return that is not finite.
  void evaluate(const Trials& trials, TrialResults& results, ThreadPool& pool);

 private:
  decltype(Problem::score) elsewhere_;
  Index count_;
  std::uint64_t seed_;
  Index time_limit_;
  std::shared_ptr<const LaneSystem> lanes_;
  std::unique_ptr<Collector> collector_;
};

}  // namespace policysearch
