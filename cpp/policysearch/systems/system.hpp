// What the files of this folder have in common. A system is written once, as templates over the
// scalar T and with `select` in place of `if`, so that the same code runs on a packet of
// environments or on one number. It has:
//
//   kStates, kActions, kObservations, kMaxSteps (0 for no limit), and spaces()
//   reset(noise)                  the first state; `noise` has uniform(low, high) and normal()
//   step(state, action, noise)    the next state; the caller has clipped the action
//   reward(state, action, next)   with the action as it was given
//   terminal(state), if episodes can end
//   observe(state) or observe(state, noise), unless that is the state itself
//   kAngles, if some states are angles
//   kTip and kWidth, if the reward is tip_reward
//
// A reward that sees the action clipped calls clip_control. For planning that changes nothing,
// since clipping would zero the derivatives.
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

template <class T>
T clip_control(const T& control, double /*low*/, double /*high*/) {
  return control;
}

// What planning draws: the middle of each distribution.
template <class T>
struct NoNoise {
  T uniform(double low, double high) const { return (low + high) / 2; }
  T normal() const { return 0.0; }
};
template <class T>
inline constexpr NoNoise<T> kNoNoise;

template <class System>
auto observation_of(const auto& state, auto& noise) {
  if constexpr (requires { System::observe(state, noise); }) {
    return System::observe(state, noise);
  } else if constexpr (requires { System::observe(state); }) {
    return System::observe(state);
  } else {
    return state;
  }
}

template <class System>
std::vector<Index> angles_of() {
  if constexpr (requires { System::kAngles; })
    return {System::kAngles.begin(), System::kAngles.end()};
  return {};
}

template <class T, std::size_t kSize>
Vector<T, kSize> perturbed(Vector<T, kSize> values, double spread, auto& noise) {
  for (T& value : values) value = value + spread * noise.normal();
  return values;
}

template <class T, std::size_t kSize>
T squared_length(const Vector<T, kSize>& values) {
  T total = values[0] * values[0];
  for (std::size_t i = 1; i < kSize; ++i) total = total + values[i] * values[i];
  return total;
}

// From 0 where the tip is as in the state of zeros, to -1 many times kWidth away. The rows of kTip
// give its place from the state, and then each angle's sine and cosine.
template <class System, class T>
T tip_reward(const Vector<T, System::kStates>& state) {
  constexpr std::size_t kFeatures = System::kTip[0].size();
  Vector<T, 2> gap{T(0), T(0)};
#pragma GCC unroll 2
  for (std::size_t i = 0; i < 2; ++i) {
#pragma GCC unroll 16
    for (std::size_t k = 0; k < kFeatures; ++k) {
      if (System::kTip[i][k] == 0) continue;
      const auto feature = [&]() -> T {
        if (k < state.size()) return state[k];
        const T& angle = state[System::kAngles[(k - state.size()) / 2]];
        return (k - state.size()) % 2 == 0 ? sin(angle) : cos(angle) - 1;
      };
      gap[i] = gap[i] + System::kTip[i][k] * feature();
    }
  }
  return exp(squared_length(gap) * (-0.5 / (System::kWidth * System::kWidth))) - 1;
}

// Classical fourth-order steps.
template <class T, std::size_t kSize>
Vector<T, kSize> runge_kutta(Vector<T, kSize> state, double duration, const auto& rates,
                             int steps = 1) {
  constexpr std::array kWeights{1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6};
  constexpr std::array kAdvances{0.5, 0.5, 1.0, 0.0};
  const double step = duration / steps;
#pragma GCC unroll 1
  for (int taken = 0; taken < steps; ++taken) {
    const Vector<T, kSize> start = state;
    Vector<T, kSize> probe = state;
#pragma GCC unroll 1
    for (std::size_t stage = 0; stage < 4; ++stage) {
      const Vector<T, kSize> slope = rates(probe);
      for (std::size_t i = 0; i < kSize; ++i) {
        state[i] = state[i] + step * kWeights[stage] * slope[i];
        probe[i] = start[i] + step * kAdvances[stage] * slope[i];
      }
    }
  }
  return state;
}

}  // namespace policysearch::systems
