// Limited-memory BFGS (Nocedal 1980), for smooth functions whose evaluations are costly.
#pragma once

#include <vector>

#include "policysearch/base/view.hpp"

namespace policysearch {

// Returns the value at a point, and fills the gradient unless that is empty.
using Objective = FunctionRef<double(std::span<const double> point, std::span<double> gradient)>;

struct Ascent {
  std::vector<double> point;  // the best that was seen
  double value;               // -∞ if even the start was not finite
  Index evaluations;
};

// It stops when several steps in a row gain less than `tolerance`. Where the objective is not
// finite, it steps back.
Ascent maximize_by_lbfgs(Objective objective, std::span<const double> start, Index evaluations,
                         double tolerance);

// For an objective that has no gradient of its own: central differences of this step.
double with_differences(Objective objective, std::span<const double> point,
                        std::span<double> gradient, double step);

}  // namespace policysearch
