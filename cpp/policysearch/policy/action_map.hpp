// Between a policy's own units and the action space. Bounds map to ±1, so that exploration and
// learning rates mean the same whatever the units of the task.
#pragma once

#include <cmath>
#include <vector>

#include "policysearch/base/space.hpp"

namespace policysearch {

class ActionMap {
 public:
  // With `squash`, own units pass through tanh first.
  ActionMap(const Space& space, bool squash);

  // Clips, and rounds where the space holds integers.
  void to_valid(Rows<const float> own, Rows<double> actions) const;
  // The same for actions one to a lane. The two blocks may be one.
  void to_valid_in_lanes(Rows<const float> own, Index count, Rows<float> actions) const;
  void to_unclipped(Rows<const float> own, Rows<double> actions) const;
  void to_own(Rows<const double> actions, Rows<float> own) const;

  double centre(Index column) const { return columns_[column].centre; }
  double scale(Index column) const { return columns_[column].scale; }
  // Subtract this from an action's log density in own units to get that in the space's.
  double log_volume(const float* own) const;

 private:
  struct Column {
    double centre;
    double scale;
    double low;
    double high;
    bool whole;
  };
  double unsquashed(float own) const { return squash_ ? std::tanh(double{own}) : own; }

  std::vector<Column> columns_;
  bool squash_;
  double log_scales_ = 0;
};

}  // namespace policysearch
