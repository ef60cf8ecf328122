// The twin of Gymnasium's CartPole-v1. State: position, velocity, angle, angular velocity.
#pragma once

#include "policysearch/systems/system.hpp"

namespace policysearch::systems {

struct CartPole {
  static constexpr Index kStates = 4, kActions = 1, kObservations = 4, kMaxSteps = 500;
  static constexpr double kGravity = 9.8, kPoleMass = 0.1, kTotalMass = 1.1, kHalfLength = 0.5;
  static constexpr double kForce = 10, kStep = 0.02, kMaxPosition = 2.4, kMaxAngle = kPi / 15;

  static Spaces spaces() {
    return {symmetric_box({2 * kMaxPosition, kInfinity, 2 * kMaxAngle, kInfinity}),
            Space::discrete(2)};
  }

  template <class T>
  static Vector<T, 4> reset(auto& noise) {
    Vector<T, 4> state;
    for (T& value : state) value = noise.uniform(-0.05, 0.05);
    return state;
  }

  template <class T>
  static Vector<T, 4> step(const Vector<T, 4>& state, const Vector<T, 1>& push, auto& /*noise*/) {
    constexpr double kLever = kPoleMass * kHalfLength / kTotalMass;
    const auto& [position, velocity, angle, spin] = state;
    const T sine = sin(angle);
    const T cosine = cos(angle);
    const T drive = kForce / kTotalMass * (2 * push[0] - 1) + kLever * spin * spin * sine;
    const T spin_rate =
        (kGravity * sine - cosine * drive) / (4.0 / 3 * kHalfLength - kLever * cosine * cosine);
    const T acceleration = drive - kLever * spin_rate * cosine;
    return {position + kStep * velocity, velocity + kStep * acceleration, angle + kStep * spin,
            spin + kStep * spin_rate};
  }

  template <class T>
  static T reward(const Vector<T, 4>& /*state*/, const Vector<T, 1>& /*action*/,
                  const Vector<T, 4>& /*next*/) {
    return 1;
  }

  template <class T>
  static auto terminal(const Vector<T, 4>& state) {
    return (abs(state[0]) > kMaxPosition) | (abs(state[2]) > kMaxAngle);
  }
};

}  // namespace policysearch::systems
