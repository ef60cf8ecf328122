// What GPS keeps of one start: its guide's lessons, and trajectories for importance sampling.
#pragma once

#include "policysearch/guided/rollouts.hpp"

namespace policysearch {

struct SampleSet {
  SampleSet(const Spaces& spaces, Index states);

  void add_lessons(const Guide& guide, const Rollouts& samples, const PolicyAtPoints& policy);
  // The two must be equally many. They count as drawn from the even mixture q of guide and policy.
  void add_trajectories(const Guide& guide, const Rollouts& of_guide, const Policy& policy,
                        const Rollouts& of_policy);
  void persist(const Archive& archive);

  std::vector<double> start;
  Lessons lessons;
  Index count = 0;
  // One trajectory after another, in the policy's own units.
  Table<double> observations;
  Table<float> actions;
  std::vector<double> rewards;
  std::vector<double> log_q;
};

}  // namespace policysearch
