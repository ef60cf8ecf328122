#pragma once

#include "policysearch/learner/learner.hpp"

namespace policysearch {

Algorithm gps();
Algorithm mdgps();

}  // namespace policysearch
