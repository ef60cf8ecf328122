// Counts steps and adds up the raw return of each episode.
#pragma once

#include <vector>

#include "policysearch/env/environment.hpp"

namespace policysearch {

class EpisodeLog {
 public:
  struct Episode {
    double total_reward = 0;
    Index length = 0;
    Index outcome = kRunning;
  };

  explicit EpisodeLog(Index count);

  // Threads may record different packets of environments at once. `tick` orders the episodes that
  // end.
  void record(Range environments, const StepData& data, Index tick);
  void abandon_episodes();

  // The episode under way, or the one that has just ended.
  const Episode& latest(Index environment) const { return latest_[environment]; }
  Index steps() const;
  Index episodes() const;
  // The mean return of the latest 100 episodes to end; NaN before the first does.
  double recent_return();

  void persist(const Archive& archive);

 private:
  struct Ending {
    Index tick;
    Index environment;
    double total_reward;
  };
  struct alignas(kPacketBytes) Tally {
    Index steps = 0;
    Index episodes = 0;
    std::vector<Ending> endings;
  };
  // Moves every packet's tally into the total, which does not depend on when that is done.
  void settle();

  Buffer<Episode> latest_;
  std::vector<Tally> packets_;
  Tally total_;
};

}  // namespace policysearch
