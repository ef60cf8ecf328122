#pragma once

#include "policysearch/learner/learner.hpp"

namespace policysearch {

Algorithm model_based();
Algorithm pilco();

}  // namespace policysearch
