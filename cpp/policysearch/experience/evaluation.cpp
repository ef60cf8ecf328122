#include "policysearch/experience/evaluation.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"

namespace policysearch {
namespace {

class Performer final : public Actor {
 public:
  Performer(const Policy& policy, Index count, const EvaluationOptions& options, std::uint64_t seed)
      : policy_(policy),
        deterministic_(options.deterministic),
        seed_(seed),
        steps_(count),
        clock_(count),
        clocked_(count, policy.inputs()) {}

  void begin(Index first_episode) {
    first_episode_ = first_episode;
    std::ranges::fill(steps_, 0);
    std::ranges::fill(clock_, 0);
  }

  void act(Range environments, StepData& data) override {
    for (Index index = environments.begin; policy_.has_clock() && index < environments.end;
         ++index) {
      policy_.clocked(data.observations[index], clock_[index]++, clocked_[index]);
    }
    const Rows<const double> observations =
        (policy_.has_clock() ? clocked_ : data.observations).slice(environments);
    if (deterministic_) return policy_.act(observations, data.actions.slice(environments));
    const Draws draws{seed_, first_episode_, steps_.data()};
    policy_.sample(observations, draws.from(environments.begin), data.actions.slice(environments));
    for (std::uint64_t& steps : slice(std::span(steps_), environments)) ++steps;
  }
  void observe(Range /*environments*/, const StepData& /*data*/) override {}
  void abandon_episodes() override {}

 private:
  const Policy& policy_;
  bool deterministic_;
  std::uint64_t seed_;
  Index first_episode_ = 0;
  Buffer<std::uint64_t> steps_;
  Buffer<double> clock_;
  Table<double> clocked_;
};

}  // namespace

Evaluation evaluate(const Policy& policy, const Problem& problem, const EvaluationOptions& options,
                    ThreadPool& pool) {
  constexpr Index kMostAtOnce = 4096;
  if (options.episodes < 1) fail("episodes must be at least 1, but is ", options.episodes, ".");
  if (const Index limit = options.max_steps.value_or(1); limit < 1 || limit > Index{1} << 40U) {
    fail("max_steps must be from 1 to 2^40, but is ", limit, ".");
  }
  require_memory(static_cast<double>(options.episodes) * 2 * sizeof(EpisodeLog::Episode),
                 "This many results", "Lower episodes.");
  policy.spaces().require_match(problem.spaces, "the policy");

  const std::uint64_t seed = derive_seed(options.seed, Purpose::kEvaluation);
  const Index count = problem.count(std::nullopt, std::min(options.episodes, kMostAtOnce));
  Collector collector(problem.make(count), seed);
  Performer performer(policy, count, options, seed);
  Evaluation result;
  result.episodes.reserve(options.episodes);
  for (Index first = 0; first < options.episodes; first += count) {
    poll_interrupt();
    const Index round = std::min(count, options.episodes - first);
    performer.begin(first);
    collector.run_episodes(performer, round, options.max_steps, pool);
    for (Index index = 0; index < round; ++index)
      result.episodes.push_back(collector.log().latest(index));
  }
  result.capped = collector.capped_episodes();
  return result;
}

Sampler::Sampler(const Problem& problem, Index count, std::uint64_t seed)
    : collector_(problem.make(count), derive_seed(seed, Purpose::kTraining)),
      rollout_(problem.spaces, count, seed) {}

void Sampler::take(const Policy& policy) {
  if (policy.has_clock()) Policy::refuse_clock("Collecting steps");
  policy.spaces().require_match(collector_.environment().spaces(), "the policy");
  policy_ = &policy;
}

Transitions Sampler::collect(const Policy& policy, Index steps, ThreadPool& pool) {
  const Spaces& spaces = collector_.environment().spaces();
  const Index count = collector_.environment().size();
  if (steps < 1) fail("rollout_steps must be at least 1, but is ", steps, ".");
  require_memory(4 * static_cast<double>(steps) * static_cast<double>(count) *
                     Transitions::bytes_per_row(spaces),
                 "The rollout", "Lower rollout_steps or num_envs.");
  take(policy);
  rollout_.clear();
  // Idle steps can leave some environments short. What the others take meanwhile is dropped.
  for (Index shortest = 0; shortest < steps;) {
    collector_.run_steps(*this, steps - shortest, pool);
    shortest = steps;
    for (Index index = 0; index < count; ++index)
      shortest = std::min(shortest, rollout_.of(index).size());
  }
  Transitions batch(spaces);
  batch.resize(steps * count);
  pool.run_pieces(steps, ceil_div(4096, count), [&](Range times) {
    for (Index index = 0; index < count; ++index) {
      for (Index t = times.begin; t < times.end; ++t) {
        batch.copy_step(rollout_.of(index), t, t * count + index);
      }
    }
  });
  return batch;
}

Index Sampler::collect_episodes(const Policy& policy, Index steps, Index most,
                                std::optional<Index> max_steps, Transitions& batch,
                                ThreadPool& pool) {
  take(policy);
  rollout_.clear();
  while (rollout_.steps() < steps && rollout_.episodes() < most) {
    const Index count = std::min(collector_.environment().size(), most - rollout_.episodes());
    collector_.run_episodes(*this, count, max_steps, pool);
  }
  rollout_.gather(batch);
  return rollout_.episodes();
}

}  // namespace policysearch
