// What the files of this folder have in common. A system is written once, as templates over the
// scalar T and with `select` in place of `if`, so that the same code runs on a packet of
// environments or on one number. It has:
//
//   kStates, kActions, kObservations, kMaxSteps (0 for no limit), and spaces()
//   reset(noise)                  the first state; `noise` has uniform(low, high) and normal()
//   step(state, action, noise)    the next state; the caller has clipped the action
//   reward(state, action, next)   with the action as it was given
//   terminal(state), if episodes can end; observe(state), unless that is the state itself
#pragma once

#include <array>
#include <limits>
#include <numbers>

#include "policysearch/base/space.hpp"

namespace policysearch::systems {

inline constexpr double kPi = std::numbers::pi;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class T, std::size_t kSize>
using Vector = std::array<T, kSize>;

// A box whose bounds are exact in single precision, like the arrays that it describes.
inline Space float_box(const std::vector<double>& low, const std::vector<double>& high) {
  const auto rounded = [](std::vector<double> bounds) {
    for (double& bound : bounds) bound = static_cast<float>(bound);
    return bounds;
  };
  Space space = Space::box(rounded(low), rounded(high));
  space.item_size = sizeof(float);
  return space;
}

inline Space symmetric_box(const std::vector<double>& high) {
  std::vector<double> low = high;
  for (double& bound : low) bound = -bound;
  return float_box(low, high);
}

// Into [-π, π).
template <class T>
T wrap_angle(T angle) {
  return angle - 2 * kPi * floor((angle + kPi) * (0.5 / kPi));
}

// One classical fourth-order step.
template <class T, std::size_t kSize>
Vector<T, kSize> runge_kutta(const Vector<T, kSize>& state, double step, const auto& rates) {
  constexpr std::array kWeights{1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6};
  constexpr std::array kAdvances{0.5, 0.5, 1.0, 0.0};
  Vector<T, kSize> next = state;
  Vector<T, kSize> probe = state;
  for (std::size_t stage = 0; stage < 4; ++stage) {
    const Vector<T, kSize> slope = rates(probe);
    for (std::size_t i = 0; i < kSize; ++i) {
      next[i] = next[i] + step * kWeights[stage] * slope[i];
      probe[i] = state[i] + step * kAdvances[stage] * slope[i];
    }
  }
  return next;
}

}  // namespace policysearch::systems
