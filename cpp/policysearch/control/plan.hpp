// A trajectory with feedback around it.
#pragma once

#include "policysearch/control/riccati.hpp"
#include "policysearch/policy/policy.hpp"

namespace policysearch {

enum class Stop : std::uint8_t { kConverged, kIterations, kNoDescent, kNotFinite };

struct Plan {
  Plan(Dimensions sizes, Index horizon)
      : dimensions(sizes), feedback(sizes, horizon), points(horizon + 1, sizes.width()) {}

  Index horizon() const { return points.rows() - 1; }
  // Control j at step t for this state, before any clipping. `length` scales the step k.
  double control(Index t, Index j, const double* state, double length = 0) const {
    const double* gain = feedback.gains[t * dimensions.controls + j];
    return points[t][dimensions.states + j] + length * gain[dimensions.states] +
           dot_from(gain, state, points[t], dimensions.states);
  }
  // Q_uu⁻¹ for each step, one to a row.
  Table<double> inverse_curvatures() const;

  // The feedback as a time-varying linear-Gaussian policy, with the variances of temperature ·
  // Q_uu⁻¹. With `physics` it takes observations, which it follows to first order; otherwise
  // states.
  Policy policy(double temperature, const Limits& limits, const Physics* physics) const;

  Dimensions dimensions;
  Feedback feedback;
  Table<double> points;
  double cost = 0;
  Index iterations = 0;
  Index model_steps = 0;  // a linearisation counts as one
  Stop stop = Stop::kIterations;
};

}  // namespace policysearch
