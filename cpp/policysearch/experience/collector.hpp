// The one loop that steps an environment. It checks what comes back and keeps the books.
#pragma once

#include <atomic>

#include "policysearch/base/thread_pool.hpp"
#include "policysearch/experience/episode_log.hpp"

namespace policysearch {

// Where an episode is cut if neither the environment nor the caller gives a limit.
inline constexpr Index kEpisodeCap = 100'000;

// Threads may call `act` and `observe` for different packets of environments at once.
class Actor {
 public:
  virtual ~Actor() = default;

  // Answers `observations` with `actions`.
  virtual void act(Range environments, StepData& data) = 0;
  virtual void observe(Range environments, const StepData& data) = 0;
  // The episodes under way will not go on, and no step will say so.
  virtual void abandon_episodes() = 0;
};

// An interrupted run can be finished later, with the same bits. After a failure of the environment,
// or where its state could not be restored, new episodes start on scenarios not yet used.
class Collector {
 public:
  Collector(std::unique_ptr<Environment> environment, std::uint64_t seed);

  Environment& environment() { return *environment_; }
  EpisodeLog& log() { return log_; }
  const EpisodeLog& log() const { return log_; }
  // Episodes that were cut at kEpisodeCap.
  Index capped_episodes() const { return capped_; }

  // Takes `steps` steps in every environment, running on through the ends of episodes.
  void run_steps(Actor& actor, Index steps, ThreadPool& pool);
  // Runs one whole episode in each of the first `count` environments. Waiting for the longest keeps
  // the sample free of bias toward short episodes.
  void run_episodes(Actor& actor, Index count, std::optional<Index> max_steps, ThreadPool& pool);
  // The same, with all of them on this one scenario.
  void run_scenario(Actor& actor, Index count, Index scenario, std::optional<Index> max_steps,
                    ThreadPool& pool);
  // Completes a run that was interrupted, if there is one.
  void finish(Actor& actor, ThreadPool& pool);

  // Someone else has used the environment.
  void lose_track() { in_step_ = 0; }

  // For a caller who steps the environment, around their own step of the first `count`.
  void act(Actor& actor, Index count);
  void observe(Actor& actor, Index count);

  void persist(const Archive& archive);

 private:
  void abandon_episodes(Actor& actor);
  Start fresh_start(Index count, Restart restart);
  void reset(Actor& actor, const Start& start);
  void run_to_the_end(Actor& actor, const Start& start, std::optional<Index> max_steps,
                      ThreadPool& pool);
  void advance(Actor& actor, Index slice, ThreadPool& pool);
  bool step(Actor& actor, Range environments, Index tick, ThreadPool& pool);
  void check(Range environments, bool after_reset);

  std::unique_ptr<Environment> environment_;
  std::uint64_t seed_;
  EpisodeLog log_;
  Index slice_size_;

  // Slices run on their own, each from its tick up to the end of the run.
  std::vector<Index> ticks_;
  Index end_tick_ = 0;
  Index active_ = 0;
  Index scenarios_ = 0;
  Restart restart_ = Restart::kNever;
  std::uint8_t cut_is_cap_ = 0;
  std::atomic<std::uint8_t> in_step_ = 0;  // whether the environment is where the books say
  std::atomic<Index> capped_ = 0;
};

}  // namespace policysearch
