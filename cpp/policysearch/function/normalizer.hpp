// Turns observations into a function's inputs: categories become one-hot, and numbers are centred
// and scaled in double precision, so that their units and offsets do not matter.
#pragma once

#include "policysearch/base/space.hpp"
#include "policysearch/base/statistics.hpp"

namespace policysearch {

class Normalizer {
 public:
  enum class Mode : std::uint8_t {
    kNone,      // numbers pass unchanged
    kStandard,  // to mean 0 and variance 1 over all that has been seen
    kGrid,      // to [-1, 1]: by the bounds, or else by what has been seen
    kTiles,     // the same, but categories are counted from 0 and are not one-hot
  };

  // Scaled numbers are clipped to ±limit.
  Normalizer(const Space& space, Mode mode, double limit);

  Index inputs() const { return inputs_; }
  // Whether observations change it.
  bool adapts() const { return std::ranges::find(fixed_, false) != fixed_.end(); }
  void apply(Rows<const double> observations, Rows<float> inputs) const;

  // The same for observations in single precision, one to a lane. See function/tile.hpp.
  void apply_in_lanes(Rows<const float> observations, Index count, Rows<float> inputs) const;
  // Takes in a batch, and changes the layer that reads the inputs (see Function::input_layer) so
  // that its outputs stay as they were. Only updates change behaviour, never new statistics.
  void update(const Moments& batch, Rows<float> layer);
  // For the first columns, of numbers that are not otherwise adapted.
  void centre_on(std::span<const double> origin) { std::ranges::copy(origin, centre_.begin()); }
  // For a column of numbers. With no spread, its input is 0.
  void standardize(Index column, double mean, double spread) {
    centre_[column] = mean;
    scale_[column] = spread > 0 ? 1 / spread : 0;
  }

  // An input is (number - centre) · scale, within ±limit.
  double centre(Index column) const { return centre_[column]; }
  double scale(Index column) const { return scale_[column]; }
  double limit() const { return limit_; }

  void persist(const Archive& archive);

 private:
  // Neighbouring numbers, or one category.
  struct Run {
    Range columns;
    Index first_input;
    Index categories;
  };

  bool grid_;
  double limit_;
  Index inputs_ = 0;
  std::vector<Run> runs_;
  std::vector<bool> fixed_;
  Moments moments_;
  std::vector<double> centre_;  // for a category, its first label
  std::vector<double> scale_;
};

}  // namespace policysearch
