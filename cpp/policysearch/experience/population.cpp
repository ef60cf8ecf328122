#include "policysearch/experience/population.hpp"

#include "policysearch/base/interrupt.hpp"
#include "policysearch/experience/lane_trials.hpp"

namespace policysearch {
namespace {

// Runs a round of candidates on one scenario, one in each environment.
class Contestants final : public Actor {
 public:
  Contestants(const Trials& trials, Index count)
      : trials_(trials),
        weights_(trials.policy.approximator().function(), count, trials.candidates.rows == 1),
        clock_(count),
        discounts_(count),
        discounted_(count),
        observations_(trials.policy.spaces().observation.size()),
        moments_(trials.measures_observations ? count : 0, Moments(observations_)) {}

  void take(Range candidates) {
    for (Index i = 0; i < candidates.size(); ++i)
      weights_.set(i, trials_.candidates[candidates.begin + i]);
  }

  double discounted_reward(Index environment) const { return discounted_[environment]; }
  void write_observed(Index environment, double* row) const {
    const Moments& moments = moments_[environment];
    for (Index i = 0; i < observations_; ++i) {
      row[i] = moments.mean(i);
      row[observations_ + i] = moments.variance(i) * moments.count();
    }
  }

  void abandon_episodes() override {
    std::ranges::fill(clock_.flat(), 0);
    std::ranges::fill(discounted_, 0);
    std::ranges::fill(discounts_, 1);
    std::ranges::fill(moments_, Moments(observations_));
  }

  void act(Range environments, StepData& data) override {
    const Policy& policy = trials_.policy;
    for (Index tile = 0; tile * kTile < environments.size(); ++tile) {
      const Range rows = environments.piece(tile, kTile);
      Pass pass(policy.approximator().function(), rows.size());
      policy.approximator().load(
          policy.has_clock() ? clock_.slice(rows) : data.observations.slice(rows), pass.inputs);
      weights_.forward(rows.begin, pass);
      policy.write_mode(pass, data.actions.slice(rows));
    }
  }

  void observe(Range environments, const StepData& data) override {
    for (Index index = environments.begin; index < environments.end; ++index) {
      if (data.outcomes[index] == kIdle) continue;
      double& discount = discounts_[index];
      discounted_[index] += discount * data.rewards[index];
      discount = discount > 1e-100 ? discount * trials_.gamma : 0;
      ++*clock_[index];
      if (!moments_.empty()) moments_[index].add(data.next_observations[index]);
    }
  }

 private:
  const Trials& trials_;
  LaneParameters weights_;
  Table<double> clock_;
  Buffer<double> discounts_;
  Buffer<double> discounted_;
  Index observations_;
  std::vector<Moments> moments_;
};

void run_in_environments(Collector& collector, const Trials& trials, TrialResults& results,
                         ThreadPool& pool) {
  const Index count = collector.environment().size();
  Contestants contestants(trials, count);
  for (Index round = 0; round * count < trials.candidates.rows; ++round) {
    const Range candidates = Range{0, trials.candidates.rows}.piece(round, count);
    contestants.take(candidates);
    for (Index episode = 0; episode < trials.episodes; ++episode) {
      poll_interrupt();
      collector.run_scenario(contestants, candidates.size(), trials.first_scenario + episode,
                             trials.max_steps, pool);
      for (Index i = 0; i < candidates.size(); ++i) {
        const EpisodeLog::Episode& logged = collector.log().latest(i);
        const Index trial = (candidates.begin + i) * trials.episodes + episode;
        if (trials.measures_observations) contestants.write_observed(i, results.observed[trial]);
        results.episodes[trial] = {logged.total_reward, contestants.discounted_reward(i),
                                   logged.length,
                                   !trials.max_steps && logged.length == kEpisodeCap};
      }
    }
  }
}

}  // namespace

Moments TrialResults::observations() const {
  const Index size = observed.columns() / 2;
  const auto for_each_sound = [&](const auto& visit) {
    for (Index trial = 0; trial < observed.rows(); ++trial) {
      if (all_finite(observed.slice({trial, trial + 1}).flat()))
        visit(static_cast<double>(episodes[trial].length), observed[trial]);
    }
  };
  double count = 0;
  std::vector<double> means(size), squares(size);
  for_each_sound([&](double length, const double* row) {
    count += length;
    for (Index i = 0; i < size; ++i) means[i] += (row[i] - means[i]) * (length / count);
  });
  for_each_sound([&](double length, const double* row) {
    for (Index i = 0; i < size; ++i)
      squares[i] += row[size + i] + length * (row[i] - means[i]) * (row[i] - means[i]);
  });
  return {count, std::move(means), std::move(squares)};
}

Population::Population(const Problem& problem, Index count, std::uint64_t seed)
    : elsewhere_(problem.score),
      count_(count),
      seed_(seed),
      time_limit_(problem.max_steps),
      lanes_(problem.lanes) {
  if (!lanes_ && !elsewhere_) collector_ = std::make_unique<Collector>(problem.make(count), seed);
}

void Population::evaluate(const Trials& trials, TrialResults& results, ThreadPool& pool) {
  const auto observed = static_cast<double>(trials.policy.spaces().observation.size());
  require_memory(static_cast<double>(trials.candidates.rows) *
                     static_cast<double>(trials.episodes) * (32 + 16 * observed),
                 "The results of this many episodes",
                 "Lower population or episodes_per_candidate.");
  results.episodes.resize(trials.size());
  results.observed.resize(trials.measures_observations ? trials.size() : 0,
                          2 * trials.policy.spaces().observation.size());
  if (elsewhere_) return elsewhere_(count_, seed_, trials, results);
  if (lanes_) return run_in_lanes(*lanes_, time_limit_, seed_, trials, results, pool);
  run_in_environments(*collector_, trials, results, pool);
}

}  // namespace policysearch
