// A wheeled robot that must park at the origin. State: x, y, heading. Controls: speed, turn rate.
#pragma once

#include "policysearch/systems/system.hpp"

namespace policysearch::systems {

struct Unicycle {
  static constexpr Index kStates = 3, kActions = 2, kObservations = 3, kMaxSteps = 100;
  static constexpr double kStep = 0.1;

  static Spaces spaces() {
    return {symmetric_box({kInfinity, kInfinity, kInfinity}), symmetric_box({1, 1})};
  }

  template <class T>
  static Vector<T, 3> reset(auto& noise) {
    return {noise.uniform(-1, 1), noise.uniform(-1, 1), noise.uniform(-1, 1)};
  }

  template <class T>
  static Vector<T, 3> step(const Vector<T, 3>& state, const Vector<T, 2>& control,
                           auto& /*noise*/) {
    const auto& [x, y, heading] = state;
    const T travel = kStep * control[0];
    return {x + travel * cos(heading), y + travel * sin(heading), heading + kStep * control[1]};
  }

  template <class T>
  static T reward(const Vector<T, 3>& state, const Vector<T, 2>& control,
                  const Vector<T, 3>& /*next*/) {
    return -50 * squared_length(state) - 0.5 * squared_length(control);
  }
};

}  // namespace policysearch::systems
