// A population's trials on a LaneSystem: each lane has its own weights and its own episode, and
// takes the next trial as soon as its own ends. A trial's result does not depend on its lane or
// thread.
#pragma once

#include "policysearch/experience/population.hpp"

namespace policysearch {

// `time_limit` is the system's own, or 0.
void run_in_lanes(const LaneSystem& system, Index time_limit, std::uint64_t seed,
                  const Trials& trials, TrialResults& results, ThreadPool& pool);

}  // namespace policysearch
