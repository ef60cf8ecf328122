// The episode-based algorithms, and the step-based form of RWR.
#pragma once

#include "policysearch/learner/learner.hpp"

namespace policysearch {

Algorithm finite_differences();
Algorithm pgpe();
Algorithm nes();
Algorithm ars();
Algorithm rwr();
Algorithm step_rwr();
Algorithm power();
Algorithm vips();
Algorithm reps();
Algorithm more();
Algorithm cmaes();
Algorithm nelder_mead();
Algorithm simulated_annealing();

}  // namespace policysearch
