// A reward as data, so that it can be saved and its expectation is known. It measures how far the
// observation after a step lies from a goal: the gap g. With the action's own gap h, it is
// exp(-|g|² / 2) - 1 - |h|² / 2 if it saturates, and -(|g|² + |h|²) / 2 if not.
#pragma once

#include "policysearch/base/state.hpp"

namespace policysearch {

struct Reward {
  std::uint8_t saturates = 0;
  std::vector<double> goal;    // an observation; or else a result of the projection
  std::vector<double> scales;  // factors on the gaps: one for all, or one for each
  // Its columns read the observation, and then, if there are more, each angle's sine and cosine.
  // With no rows, the gaps are those of the observation, with angles compared on the circle.
  Table<double> projection;
  std::vector<double> action_scales{0};

  // The gaps are `matrix` times the observation and its angles' sines and cosines, plus `offset`.
  struct Gaps {
    Table<double> matrix;
    std::vector<double> offset;
  };
  // Both throw unless it suits these sizes.
  Gaps gaps(Index observations, Chosen angles) const;
  std::vector<double> scales_of_actions(Index actions) const;

  void persist(const Archive& archive);
};

}  // namespace policysearch
