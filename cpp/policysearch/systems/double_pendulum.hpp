// Two uniform links, each with a torque, which start hanging (Deisenroth, Fox and Rasmussen 2015).
// State: the inner and outer links' angles from upright, then their rates. Sensors add noise.
#pragma once

#include "policysearch/systems/system.hpp"

namespace policysearch::systems {

struct DoublePendulum {
  static constexpr Index kStates = 4, kActions = 2, kObservations = 4, kMaxSteps = 30;
  static constexpr std::array<Index, 2> kAngles{0, 1};
  static constexpr double kMass = 0.5, kLength = 0.5, kGravity = 9.82, kStep = 0.1, kWidth = 0.5;
  static constexpr double kMaxSpeed = 25;  // beyond this the integration would fall apart
  static constexpr Vector<Vector<double, 8>, 2> kTip{
      {{0, 0, 0, 0, kLength, 0, kLength, 0}, {0, 0, 0, 0, 0, kLength, 0, kLength}}};

  static Spaces spaces() {
    return {symmetric_box(std::vector(4, kInfinity)), symmetric_box({2, 2})};
  }

  template <class T>
  static Vector<T, 4> reset(auto& noise) {
    return perturbed<T, 4>({T(kPi), T(kPi), T(0), T(0)}, 0.1, noise);
  }

  template <class T>
  static Vector<T, 4> step(const Vector<T, 4>& state, const Vector<T, 2>& torque, auto& /*noise*/) {
    // All in units of the inertia m l².
    constexpr double kInner = 4.0 / 3, kOuter = 1.0 / 3, kWeight = kGravity / kLength;
    constexpr double kGain = 1 / (kMass * kLength * kLength);
    const auto rates = [&](const Vector<T, 4>& at) -> Vector<T, 4> {
      const auto& [inner, outer, inner_speed, outer_speed] = at;
      const T coupling = 0.5 * cos(inner - outer);
      const T bend = 0.5 * sin(inner - outer);
      const T first =
          kGain * torque[0] + 1.5 * kWeight * sin(inner) - bend * outer_speed * outer_speed;
      const T second =
          kGain * torque[1] + 0.5 * kWeight * sin(outer) + bend * inner_speed * inner_speed;
      const T scale = 1 / (kInner * kOuter - coupling * coupling);
      return {inner_speed, outer_speed, scale * (kOuter * first - coupling * second),
              scale * (kInner * second - coupling * first)};
    };
    Vector<T, 4> next = runge_kutta(state, kStep, rates, 5);
    for (const Index i : {2, 3}) next[i] = clamp(next[i], T(-kMaxSpeed), T(kMaxSpeed));
    return next;
  }

  template <class T>
  static T reward(const Vector<T, 4>& /*state*/, const Vector<T, 2>& /*torque*/,
                  const Vector<T, 4>& next) {
    return tip_reward<DoublePendulum>(next);
  }

  template <class T>
  static Vector<T, 4> observe(const Vector<T, 4>& state, auto& noise) {
    return perturbed(state, 0.01, noise);
  }
};

}  // namespace policysearch::systems
