// The twin of Gymnasium's Pendulum-v1. State: angle from upright, angular velocity.
#pragma once

#include "policysearch/systems/system.hpp"

namespace policysearch::systems {

struct Pendulum {
  static constexpr Index kStates = 2, kActions = 1, kObservations = 3, kMaxSteps = 200;
  static constexpr std::array<Index, 1> kAngles{0};
  static constexpr double kMaxSpeed = 8, kMaxTorque = 2, kStep = 0.05;
  static constexpr double kGravity = 10, kMass = 1, kLength = 1;

  static Spaces spaces() { return {symmetric_box({1, 1, kMaxSpeed}), symmetric_box({kMaxTorque})}; }

  template <class T>
  static Vector<T, 2> reset(auto& noise) {
    return {noise.uniform(-kPi, kPi), noise.uniform(-1, 1)};
  }

  template <class T>
  static Vector<T, 2> step(const Vector<T, 2>& state, const Vector<T, 1>& torque, auto& /*noise*/) {
    const auto& [angle, speed] = state;
    const T acceleration =
        1.5 * kGravity / kLength * sin(angle) + 3 / (kMass * kLength * kLength) * torque[0];
    const T next_speed = clamp(speed + acceleration * kStep, T(-kMaxSpeed), T(kMaxSpeed));
    return {angle + next_speed * kStep, next_speed};
  }

  template <class T>
  static T reward(const Vector<T, 2>& state, const Vector<T, 1>& action,
                  const Vector<T, 2>& /*next*/) {
    const T angle = wrap_angle(state[0]);
    const T torque = clip_control(action[0], -kMaxTorque, kMaxTorque);
    return -(angle * angle + 0.1 * state[1] * state[1] + 0.001 * torque * torque);
  }

  template <class T>
  static Vector<T, 3> observe(const Vector<T, 2>& state) {
    return {cos(state[0]), sin(state[0]), state[1]};
  }
};

}  // namespace policysearch::systems
