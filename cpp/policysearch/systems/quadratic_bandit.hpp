// The quadratic bandit (Silver et al. 2014): one action, which costs (a - a*)'C(a - a*). a* is all
// fours, and C's eigenvalues alternate between 1 and 0.1 along axes that a reflection mixes.
#pragma once

#include "policysearch/systems/system.hpp"

namespace policysearch::systems {

template <Index kSize>
struct QuadraticBandit {
  static constexpr Index kStates = 1, kActions = kSize, kObservations = 1, kMaxSteps = 0;
  static constexpr double kBest = 4, kLargest = 10;

  static Spaces spaces() {
    return {symmetric_box({1}), symmetric_box(std::vector<double>(kSize, kLargest))};
  }

  template <class T>
  static Vector<T, 1> reset(auto& /*noise*/) {
    return {T(0)};
  }

  template <class T>
  static Vector<T, 1> step(const Vector<T, 1>& state, const Vector<T, kSize>& /*action*/,
                           auto& /*noise*/) {
    return state;
  }

  template <class T>
  static T reward(const Vector<T, 1>& /*state*/, const Vector<T, kSize>& action,
                  const Vector<T, 1>& /*next*/) {
    T mean = 0;
    for (const T& value : action) mean = mean + (value - kBest) * (1.0 / kSize);
    T cost = 0;
    for (Index i = 0; i < kSize; ++i) {
      const T reflected = action[i] - kBest - 2 * mean;
      cost = cost + (i % 2 == 0 ? 1 : 0.1) * reflected * reflected;
    }
    return -cost;
  }

  template <class T>
  static auto terminal(const Vector<T, 1>& state) {
    return state[0] == 0;
  }
};

}  // namespace policysearch::systems
