// The short corridor (Sutton and Barto 2018, example 13.1): three cells that look alike, then the
// goal. Action 1 is "right", but the second cell swaps the two, so the best policy is stochastic.
#pragma once

#include "policysearch/systems/system.hpp"

namespace policysearch::systems {

struct ShortCorridor {
  static constexpr Index kStates = 1, kActions = 1, kObservations = 1, kMaxSteps = 0;

  static Spaces spaces() { return {Space::discrete(1), Space::discrete(2)}; }

  template <class T>
  static Vector<T, 1> reset(auto& /*noise*/) {
    return {T(0)};
  }

  template <class T>
  static Vector<T, 1> step(const Vector<T, 1>& cell, const Vector<T, 1>& action, auto& /*noise*/) {
    const T move = 2 * action[0] - 1;
    return {max(cell[0] + select(cell[0] == 1, -move, move), T(0))};
  }

  template <class T>
  static T reward(const Vector<T, 1>& /*cell*/, const Vector<T, 1>& /*action*/,
                  const Vector<T, 1>& /*next*/) {
    return -1;
  }

  template <class T>
  static auto terminal(const Vector<T, 1>& cell) {
    return cell[0] >= 3;
  }

  template <class T>
  static Vector<T, 1> observe(const Vector<T, 1>& /*cell*/) {
    return {T(0)};
  }
};

}  // namespace policysearch::systems
