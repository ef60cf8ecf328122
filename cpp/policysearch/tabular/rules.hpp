// The algorithms that learn action values, and act ε-greedily on them.
#pragma once

#include "policysearch/learner/learner.hpp"

namespace policysearch {

Algorithm monte_carlo_control();
Algorithm sarsa();
Algorithm q_learning();

}  // namespace policysearch
