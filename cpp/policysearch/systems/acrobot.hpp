// The twin of Gymnasium's Acrobot-v1. State: the shoulder's and the elbow's angles, then their
// speeds.
#pragma once

#include "policysearch/systems/system.hpp"

namespace policysearch::systems {

struct Acrobot {
  static constexpr Index kStates = 4, kActions = 1, kObservations = 6, kMaxSteps = 500;
  static constexpr double kStep = 0.2, kMaxShoulderSpeed = 4 * kPi, kMaxElbowSpeed = 9 * kPi;

  static Spaces spaces() {
    return {symmetric_box({1, 1, 1, 1, kMaxShoulderSpeed, kMaxElbowSpeed}), Space::discrete(3)};
  }

  template <class T>
  static Vector<T, 4> reset(auto& noise) {
    Vector<T, 4> state;
    for (T& value : state) value = noise.uniform(-0.1, 0.1);
    return state;
  }

  // For two links of unit mass, length and inertia, with their centres of mass halfway along.
  template <class T>
  static Vector<T, 4> rates(const Vector<T, 4>& state, T torque) {
    constexpr double kGravity = 9.8;
    const auto& [shoulder, elbow, shoulder_speed, elbow_speed] = state;
    const T cosine = cos(elbow);
    const T coriolis = 0.5 * sin(elbow);
    const T inertia = 3.5 + cosine;
    const T coupling = 1.25 + 0.5 * cosine;
    const T elbow_load = 0.5 * kGravity * sin(shoulder + elbow);
    const T shoulder_load = 1.5 * kGravity * sin(shoulder) + elbow_load -
                            coriolis * elbow_speed * (elbow_speed + 2 * shoulder_speed);
    const T ratio = coupling / inertia;
    const T elbow_rate =
        (torque + ratio * shoulder_load - coriolis * shoulder_speed * shoulder_speed - elbow_load) /
        (1.25 - coupling * ratio);
    return {shoulder_speed, elbow_speed, -(coupling * elbow_rate + shoulder_load) / inertia,
            elbow_rate};
  }

  template <class T>
  static Vector<T, 4> step(const Vector<T, 4>& state, const Vector<T, 1>& action, auto& /*noise*/) {
    const Vector<T, 4> next =
        runge_kutta(state, kStep, [&](const Vector<T, 4>& at) { return rates(at, action[0] - 1); });
    return {wrap_angle(next[0]), wrap_angle(next[1]),
            clamp(next[2], T(-kMaxShoulderSpeed), T(kMaxShoulderSpeed)),
            clamp(next[3], T(-kMaxElbowSpeed), T(kMaxElbowSpeed))};
  }

  template <class T>
  static T reward(const Vector<T, 4>& /*state*/, const Vector<T, 1>& /*action*/,
                  const Vector<T, 4>& next) {
    return select(terminal(next), T(0), T(-1));
  }

  template <class T>
  static auto terminal(const Vector<T, 4>& state) {
    return cos(state[0]) + cos(state[0] + state[1]) < -1;
  }

  template <class T>
  static Vector<T, 6> observe(const Vector<T, 4>& state) {
    return {cos(state[0]), sin(state[0]), cos(state[1]), sin(state[1]), state[2], state[3]};
  }
};

}  // namespace policysearch::systems
