// The step-based algorithms. Each is defined in the file of its name.
#pragma once

#include "policysearch/learner/learner.hpp"

namespace policysearch {

Algorithm reinforce();
Algorithm a2c();
Algorithm ppo();

}  // namespace policysearch
