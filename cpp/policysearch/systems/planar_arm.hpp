// A planar arm of three links, each a third long, whose joints follow the commanded angles like
// damped springs. In two seconds its tip must pass two via-points on time, keep out of the round
// obstacle between them, and come to a target. State: angles, their rates, the step, the target.
#pragma once

#include "policysearch/systems/system.hpp"

namespace policysearch::systems {

template <bool kTargetVaries>
struct PlanarArm {
  static constexpr Index kStates = 9, kActions = 3, kObservations = 9, kMaxSteps = 100;
  static constexpr double kStep = 0.02, kStiffness = 400, kDamping = 40;

  struct Point {
    double x, y, step;
  };
  static constexpr std::array kViaPoints{Point{0.8, 0.35, 30}, Point{0.2, 0.85, 60}};
  static constexpr double kObstacleX = 0.58, kObstacleY = 0.68, kRadius = 0.15, kArrival = 90;

  static Spaces spaces() {
    return {
        float_box({-4, -4, -4, -70, -70, -70, 0, -1, -1}, {4, 4, 4, 70, 70, 70, kMaxSteps, 1, 1}),
        symmetric_box({kPi, kPi, kPi})};
  }

  template <class T>
  static Vector<T, 9> reset(auto& noise) {
    const T x = kTargetVaries ? noise.uniform(-0.7, -0.3) : T(-0.5);
    const T y = kTargetVaries ? noise.uniform(0.25, 0.65) : T(0.45);
    return {T(-0.4), T(0.4), T(0.4), T(0), T(0), T(0), T(0), x, y};
  }

  template <class T>
  static Vector<T, 9> step(const Vector<T, 9>& state, const Vector<T, 3>& angles, auto& /*noise*/) {
    Vector<T, 9> next = state;
    for (Index i = 0; i < 3; ++i) {
      next[3 + i] =
          state[3 + i] + kStep * (kStiffness * (angles[i] - state[i]) - kDamping * state[3 + i]);
      next[i] = state[i] + kStep * next[3 + i];
    }
    next[6] = state[6] + 1;
    return next;
  }

  template <class T>
  static T reward(const Vector<T, 9>& /*state*/, const Vector<T, 3>& /*angles*/,
                  const Vector<T, 9>& next) {
    T heading = 0, x = 0, y = 0, cost = 0;
    const auto squared_distance = [&](T to_x, T to_y) {
      return (x - to_x) * (x - to_x) + (y - to_y) * (y - to_y);
    };
    for (Index i = 0; i < 3; ++i) {
      heading = heading + next[i];
      x = x + cos(heading) * (1.0 / 3);
      y = y + sin(heading) * (1.0 / 3);
      const T depth = max(kRadius * kRadius - squared_distance(kObstacleX, kObstacleY), T(0));
      cost = cost + 50 * depth + 1e-3 * next[3 + i] * next[3 + i];
    }
    for (const Point& via : kViaPoints) {
      cost = cost + select(next[6] == via.step, 100 * squared_distance(via.x, via.y), T(0));
    }
    return -(cost + select(next[6] > kArrival, 10 * squared_distance(next[7], next[8]), T(0)));
  }

  template <class T>
  static auto terminal(const Vector<T, 9>& state) {
    return state[6] >= kMaxSteps;
  }
};

}  // namespace policysearch::systems
