// PILCO's cart-pole (Deisenroth and Rasmussen 2011), which starts hanging. State: position,
// velocity, the pole's angle from upright, its rate. Sensors add noise to each.
#pragma once

#include "policysearch/systems/system.hpp"

namespace policysearch::systems {

struct CartPoleSwingUp {
  static constexpr Index kStates = 4, kActions = 1, kObservations = 4, kMaxSteps = 40;
  static constexpr std::array<Index, 1> kAngles{2};
  static constexpr double kCartMass = 0.5, kPoleMass = 0.5, kLength = 0.5, kFriction = 0.1;
  static constexpr double kGravity = 9.82, kStep = 0.1, kWidth = 0.25;
  static constexpr Vector<Vector<double, 6>, 2> kTip{
      {{1, 0, 0, 0, kLength, 0}, {0, 0, 0, 0, 0, kLength}}};

  static Spaces spaces() { return {symmetric_box(std::vector(4, kInfinity)), symmetric_box({10})}; }

  template <class T>
  static Vector<T, 4> reset(auto& noise) {
    return perturbed<T, 4>({T(0), T(0), T(kPi), T(0)}, 0.1, noise);
  }

  template <class T>
  static Vector<T, 4> step(const Vector<T, 4>& state, const Vector<T, 1>& force, auto& /*noise*/) {
    const auto rates = [&](const Vector<T, 4>& at) -> Vector<T, 4> {
      const auto& [position, velocity, angle, spin] = at;
      const T sine = sin(angle);
      const T cosine = cos(angle);
      const T swing = kPoleMass * sine * (2 * kLength * spin * spin - 3 * kGravity * cosine);
      const T acceleration = (4 * (force[0] - kFriction * velocity) + swing) /
                             (4 * (kCartMass + kPoleMass) - 3 * kPoleMass * cosine * cosine);
      return {velocity, acceleration, spin,
              1.5 / kLength * (kGravity * sine - acceleration * cosine)};
    };
    return runge_kutta(state, kStep, rates, 4);
  }

  template <class T>
  static T reward(const Vector<T, 4>& /*state*/, const Vector<T, 1>& /*force*/,
                  const Vector<T, 4>& next) {
    return tip_reward<CartPoleSwingUp>(next);
  }

  template <class T>
  static Vector<T, 4> observe(const Vector<T, 4>& state, auto& noise) {
    return perturbed(state, 0.01, noise);
  }
};

}  // namespace policysearch::systems
