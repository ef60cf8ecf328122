// Experience of the current policy, kept apart for each environment until an update takes it.
#pragma once

#include "policysearch/experience/explorer.hpp"
#include "policysearch/experience/transitions.hpp"

namespace policysearch {

struct Collection {
  bool whole_episodes =
      false;  // steps count, and are handed out, only once their episode has ended
  double noise_correlation = 0;
};

class Rollout {
 public:
  Rollout(const Spaces& spaces, Index count, std::uint64_t seed, const Collection& collection = {});

  void act(const Policy& policy, Range environments, StepData& data) {
    explorer_.act(policy, environments, data);
  }
  void observe(Range environments, const StepData& data);
  // The episodes under way will not go on.
  void abandon_episodes();

  Index steps() const;
  Index episodes() const;
  const Transitions& of(Index environment) const { return traces_[environment].steps; }

  // One environment after another. Where its steps stop in mid-episode, the last is marked
  // truncated.
  void gather(Transitions& batch) const;
  // Forgets what `gather` hands out.
  void clear();
  // Hands out and forgets the earliest step of each environment that has one, or else all whole
  // episodes. Says whether there were any. `environments` lists where single steps came from.
  bool take(Transitions& steps, std::vector<Index>& environments);

  void persist(const Archive& archive);

 private:
  struct alignas(kPacketBytes) Trace {  // threads append to neighbours
    Transitions steps;
    Index episodes = 0;
    Index taken = 0;  // the first steps, which are forgotten
  };
  Index ready(const Trace& trace) const;

  Spaces spaces_;
  bool whole_episodes_;
  Explorer explorer_;
  std::vector<Trace> traces_;
};

}  // namespace policysearch
