// Two integrators, x' = x + u, from (10, 10), with reward -(x'Qx + u'Ru), Q = diag(0.9, 0.1) and
// R = diag(0.1, 0.9).
#pragma once

#include "policysearch/systems/system.hpp"

namespace policysearch::systems {

struct LinearQuadratic {
  static constexpr Index kStates = 2, kActions = 2, kObservations = 2, kMaxSteps = 50;

  static Spaces spaces() {
    return {symmetric_box({kInfinity, kInfinity}), symmetric_box({kInfinity, kInfinity})};
  }

  template <class T>
  static Vector<T, 2> reset(auto& /*noise*/) {
    return {T(10), T(10)};
  }

  template <class T>
  static Vector<T, 2> step(const Vector<T, 2>& x, const Vector<T, 2>& u, auto& /*noise*/) {
    return {x[0] + u[0], x[1] + u[1]};
  }

  template <class T>
  static T reward(const Vector<T, 2>& x, const Vector<T, 2>& u, const Vector<T, 2>& /*next*/) {
    return -(0.9 * x[0] * x[0] + 0.1 * x[1] * x[1] + 0.1 * u[0] * u[0] + 0.9 * u[1] * u[1]);
  }
};

}  // namespace policysearch::systems
