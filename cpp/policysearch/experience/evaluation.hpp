// Running a fixed policy: to score it, or to collect its experience.
#pragma once

#include "policysearch/experience/collector.hpp"
#include "policysearch/experience/rollout.hpp"

namespace policysearch {

struct EvaluationOptions {
  Index episodes = 100;
  std::uint64_t seed = 0;
  bool deterministic = true;
  std::optional<Index> max_steps;
};

struct Evaluation {
  std::vector<EpisodeLog::Episode> episodes;
  Index capped = 0;  // at kEpisodeCap
};

// Episode i runs on scenario i of the seed, which training on the same seed never uses.
Evaluation evaluate(const Policy& policy, const Problem& problem, const EvaluationOptions& options,
                    ThreadPool& pool);

// Collects a fixed number of steps from each environment. Episodes run on from call to call.
class Sampler : Actor {
 public:
  Sampler(const Problem& problem, Index count, std::uint64_t seed);

  // Row t * count + i of the result is step t of environment i.
  Transitions collect(const Policy& policy, Index steps, ThreadPool& pool);
  // Whole episodes, one after another, until there are `steps` steps or `most` episodes. Returns
  // their number.
  Index collect_episodes(const Policy& policy, Index steps, Index most,
                         std::optional<Index> max_steps, Transitions& batch, ThreadPool& pool);
  Collector& collector() { return collector_; }

 private:
  void take(const Policy& policy);
  void act(Range environments, StepData& data) override {
    rollout_.act(*policy_, environments, data);
  }
  void observe(Range environments, const StepData& data) override {
    rollout_.observe(environments, data);
  }
  void abandon_episodes() override { rollout_.abandon_episodes(); }

  Collector collector_;
  Rollout rollout_;
  const Policy* policy_ = nullptr;
};

}  // namespace policysearch
