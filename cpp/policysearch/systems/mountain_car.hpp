// Three mountain cars. State: position, velocity.
#pragma once

#include "policysearch/systems/system.hpp"

namespace policysearch::systems {

struct Valley {
  static constexpr Index kStates = 2, kActions = 1, kObservations = 2;
  static constexpr double kLeft = -1.2, kMaxSpeed = 0.07;

  static Space observations(double right) {
    return float_box({kLeft, -kMaxSpeed}, {right, kMaxSpeed});
  }

  template <class T>
  static Vector<T, 2> reset(auto& noise) {
    return {noise.uniform(-0.6, -0.4), T(0)};
  }

  template <class T>
  static T next_velocity(const Vector<T, 2>& state, T thrust) {
    return clamp(state[1] + thrust - 0.0025 * cos(3 * state[0]), T(-kMaxSpeed), T(kMaxSpeed));
  }

  // Gymnasium's cars move with the new velocity, and stop at the left wall.
  template <class T>
  static Vector<T, 2> drive(const Vector<T, 2>& state, T thrust) {
    const T velocity = next_velocity(state, thrust);
    const T position = clamp(state[0] + velocity, T(kLeft), T(0.6));
    return {position, select((position <= kLeft) & (velocity < 0), T(0), velocity)};
  }

  template <class T>
  static T reward(const Vector<T, 2>& /*state*/, const Vector<T, 1>& /*action*/,
                  const Vector<T, 2>& /*next*/) {
    return -1;
  }
};

// The twin of Gymnasium's MountainCar-v0.
struct MountainCar : Valley {
  static constexpr Index kMaxSteps = 200;

  static Spaces spaces() { return {observations(0.6), Space::discrete(3)}; }

  template <class T>
  static Vector<T, 2> step(const Vector<T, 2>& state, const Vector<T, 1>& action, auto& /*noise*/) {
    return drive(state, 0.001 * (action[0] - 1));
  }

  template <class T>
  static auto terminal(const Vector<T, 2>& state) {
    return (state[0] >= 0.5) & (state[1] >= 0);
  }
};

// The twin of Gymnasium's MountainCarContinuous-v0.
struct MountainCarContinuous : Valley {
  static constexpr Index kMaxSteps = 999;

  static Spaces spaces() { return {observations(0.6), symmetric_box({1})}; }

  template <class T>
  static Vector<T, 2> step(const Vector<T, 2>& state, const Vector<T, 1>& action, auto& /*noise*/) {
    return drive(state, 0.0015 * action[0]);
  }

  template <class T>
  static T reward(const Vector<T, 2>& /*state*/, const Vector<T, 1>& action,
                  const Vector<T, 2>& next) {
    return select(terminal(next), T(100), T(0)) - 0.1 * action[0] * action[0];
  }

  template <class T>
  static auto terminal(const Vector<T, 2>& state) {
    return (state[0] >= 0.45) & (state[1] >= 0);
  }
};

// A continuous car that moves with the old velocity, and pays 1 for each step until the goal.
struct MinimumTimeCar : Valley {
  static constexpr Index kMaxSteps = 1000;
  static constexpr double kGoal = 0.5;

  static Spaces spaces() { return {observations(kGoal), symmetric_box({1})}; }

  template <class T>
  static Vector<T, 2> step(const Vector<T, 2>& state, const Vector<T, 1>& action, auto& /*noise*/) {
    return {clamp(state[0] + state[1], T(kLeft), T(kGoal)),
            next_velocity(state, 0.001 * action[0])};
  }

  template <class T>
  static auto terminal(const Vector<T, 2>& state) {
    return state[0] >= kGoal;
  }
};

}  // namespace policysearch::systems
