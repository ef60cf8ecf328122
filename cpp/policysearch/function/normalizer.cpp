#include "policysearch/function/normalizer.hpp"

#include "policysearch/base/simd.hpp"

namespace policysearch {
namespace {

constexpr double kGridSpreads = 3;

// When a spread leaps, most of the new range was clipped before. Keeping the old slope would
// saturate the layer for good, so weights follow a leap only this far.
constexpr double kMaxWeightGrowth = 4;

}  // namespace

Normalizer::Normalizer(const Space& space, Mode mode, double limit)
    : grid_(mode == Mode::kGrid || mode == Mode::kTiles),
      limit_(limit),
      fixed_(space.size(), mode == Mode::kNone),
      moments_(space.size()),
      centre_(space.size(), 0),
      scale_(space.size(), 1) {
  for (Index column = 0; column < space.size(); ++column) {
    const bool one_hot = space.is_category(column) && mode != Mode::kTiles;
    const Index categories = one_hot ? space.categories(column) : 0;
    if (categories > 0 || runs_.empty() || runs_.back().categories > 0) {
      runs_.push_back({{column, column}, inputs_, categories});
    }
    ++runs_.back().columns.end;
    inputs_ += std::max<Index>(categories, 1);
    if (space.is_category(column)) {
      fixed_[column] = true;
      centre_[column] = space.low[column];
    } else if (grid_ && space.bounded(column)) {
      const double range = space.high[column] - space.low[column];
      fixed_[column] = true;
      centre_[column] = space.low[column] + range / 2;
      scale_[column] = range > 0 ? 2 / range : 0;
    }
  }
}

void Normalizer::apply(Rows<const double> observations, Rows<float> inputs) const {
  const double limit = limit_;
  for (const Run& run : runs_) {
    const double* centre = &centre_[run.columns.begin];
    const double* scale = &scale_[run.columns.begin];
    const auto convert = [&](Index row, Index i) {
      const double scaled = (observations[row][run.columns.begin + i] - centre[i]) * scale[i];
      inputs[row][run.first_input + i] =
          static_cast<float>(std::min(std::max(scaled, -limit), limit));
    };
    if (run.categories > 0) {
      for (Index row = 0; row < observations.rows; ++row) {
        float* one_hot = inputs[row] + run.first_input;
        const auto label = static_cast<Index>(observations[row][run.columns.begin] - *centre);
        std::fill_n(one_hot, run.categories, 0.0F);
        one_hot[std::clamp<Index>(label, 0, run.categories - 1)] = 1;
      }
    } else if (run.columns.size() < 8) {  // the longer loop goes inside
      for (Index i = 0; i < run.columns.size(); ++i) {
        for (Index row = 0; row < observations.rows; ++row) convert(row, i);
      }
    } else {
      for (Index row = 0; row < observations.rows; ++row) {
        for (Index i = 0; i < run.columns.size(); ++i) convert(row, i);
      }
    }
  }
}

void Normalizer::apply_in_lanes(Rows<const float> observations, Index count,
                                Rows<float> inputs) const {
  using namespace simd;
  const Floats limit = limit_;
  for (const Run& run : runs_) {
    for (Index i = 0; i < std::max(run.categories, run.columns.size()); ++i) {
      const Index column = run.columns.begin + (run.categories > 0 ? 0 : i);
      const float* values = observations[column];
      float* target = inputs[run.first_input + i];
      const Floats centre = centre_[column];
      const Floats scale = scale_[column];
      const bool one_hot = run.categories > 0;
#pragma GCC unroll 4
      for (Index lane = 0; lane < count; lane += kLanes) {
        const Floats offset = load(values + lane) - centre;
        store(target + lane,
              one_hot ? zero_unless(offset == i, 1) : clamp(offset * scale, -limit, limit));
      }
    }
  }
}

void Normalizer::update(const Moments& batch, Rows<float> layer) {
  moments_.merge(batch);
  for (const Run& run : runs_) {
    for (Index column = run.columns.begin; column < run.columns.end; ++column) {
      if (fixed_[column]) continue;
      const double centre = moments_.mean(column);
      const double spread = moments_.spread(column) * (grid_ ? kGridSpreads : 1);
      if (spread == 0 && grid_) continue;
      // What has never varied says nothing, and its input is 0 until it does.
      const double scale = spread > 0 ? 1 / spread : 0;
      if (layer.data != nullptr) {
        const bool first = moments_.count() == batch.count();
        const double old_scale = first || scale == 0
                                     ? scale_[column]
                                     : std::min(scale_[column], kMaxWeightGrowth * scale);
        float* weights = layer[run.first_input + column - run.columns.begin];
        float* biases = layer[layer.rows - 1];
        for (Index unit = 0; unit < layer.columns; ++unit) {
          biases[unit] +=
              static_cast<float>(weights[unit] * old_scale * (centre - centre_[column]));
          weights[unit] = static_cast<float>(weights[unit] * old_scale * spread);
        }
      }
      centre_[column] = centre;
      scale_[column] = scale;
    }
  }
}

void Normalizer::persist(const Archive& archive) {
  moments_.persist(archive);
  archive.fixed("centre", centre_);
  archive.fixed("scale", scale_);
}

}  // namespace policysearch
