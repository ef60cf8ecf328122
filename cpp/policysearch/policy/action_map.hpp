// Between a policy's own units and the action space. Bounds map to ±1, so that exploration and
// learning rates mean the same whatever the units of the task.
#pragma once

#include <vector>

#include "policysearch/base/space.hpp"

namespace policysearch {

class ActionMap {
 public:
  explicit ActionMap(const Space& space);

  // Clips, and rounds where the space holds integers.
  void to_valid(Rows<const float> own, Rows<double> actions) const;
  void to_unclipped(Rows<const float> own, Rows<double> actions) const;
  void to_own(Rows<const double> actions, Rows<float> own) const;

  // Subtract this from a log density in own units to get one in the space's.
  double log_volume() const;

 private:
  struct Column {
    double centre;
    double scale;
    double low;
    double high;
    bool whole;
  };
  std::vector<Column> columns_;
};

}  // namespace policysearch
