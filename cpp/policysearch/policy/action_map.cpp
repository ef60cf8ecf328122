#include "policysearch/policy/action_map.hpp"

#include <cmath>

#include "policysearch/base/simd.hpp"

namespace policysearch {

ActionMap::ActionMap(const Space& space, bool squash) : squash_(squash) {
  for (Index i = 0; i < space.size(); ++i) {
    Column column{0, 1, space.low[i], space.high[i], space.kinds[i] == Space::kInteger};
    if (space.is_category(i)) {
      column.centre = column.low;
    } else if (space.bounded(i)) {
      column.centre = (column.low + column.high) / 2;
      // The half-steps give the outermost integers as much room as the others.
      const double range = column.high - column.low + (column.whole ? 1 : 0);
      if (range > 0) column.scale = range / 2;
    } else if (space.bounded_below(i)) {
      column.centre = column.low + 1;
    } else if (space.bounded_above(i)) {
      column.centre = column.high - 1;
    }
    if (column.whole) {  // beyond this a double may round past the integer type's limit
      column.low = std::max(column.low, -0x1p62);
      column.high = std::min(column.high, 0x1p62);
    }
    columns_.push_back(column);
    log_scales_ += std::log(column.scale);
  }
}

void ActionMap::to_valid(Rows<const float> own, Rows<double> actions) const {
  for (Index i = 0; const Column column : columns_) {
    for (Index row = 0; row < own.rows; ++row) {
      const double value = column.centre + column.scale * unsquashed(own[row][i]);
      actions[row][i] =
          std::min(std::max(column.whole ? std::nearbyint(value) : value, column.low), column.high);
    }
    ++i;
  }
}

void ActionMap::to_valid_in_lanes(Rows<const float> own, Index count, Rows<float> actions) const {
  using namespace simd;
  const bool squash = squash_;
  for (Index i = 0; const Column column : columns_) {
    const Floats centre = column.centre, scale = column.scale, low = column.low, high = column.high;
    const float* values = own[i];
    float* target = actions[i++];
    for (Index lane = 0; lane < count; lane += kLanes) {
      const Floats given = load(values + lane);
      const Floats value = fma(squash ? tanh(given) : given, scale, centre);
      store(target + lane, clamp(column.whole ? floor(value + 0.5) : value, low, high));
    }
  }
}

void ActionMap::to_unclipped(Rows<const float> own, Rows<double> actions) const {
  for (Index row = 0; row < own.rows; ++row) {
    for (Index i = 0; i < own.columns; ++i) {
      actions[row][i] = columns_[i].centre + columns_[i].scale * unsquashed(own[row][i]);
    }
  }
}

void ActionMap::to_own(Rows<const double> actions, Rows<float> own) const {
  for (Index row = 0; row < own.rows; ++row) {
    for (Index i = 0; i < own.columns; ++i) {
      const double scaled = (actions[row][i] - columns_[i].centre) / columns_[i].scale;
      constexpr double kInside = 1 - 1e-15;
      own[row][i] =
          static_cast<float>(squash_ ? std::atanh(std::clamp(scaled, -kInside, kInside)) : scaled);
    }
  }
}

double ActionMap::log_volume(const float* own) const {
  double total = log_scales_;
  for (std::size_t i = 0; squash_ && i < columns_.size(); ++i) {
    const double size = std::abs(own[i]);
    total += 2 * (std::log(2.0) - size - std::log1p(std::exp(-2 * size)));  // log(1 - tanh²)
  }
  return total;
}

}  // namespace policysearch
