// Functions that are linear in fixed features of inputs from [-1, 1].
#pragma once

#include <vector>

#include "policysearch/function/dense.hpp"
#include "policysearch/function/function.hpp"

namespace policysearch {

inline constexpr double kMaxFeatures = 1e7;

// Gaussian bumps on a grid of `basis` centres along each input, normalised to sum to one, so that
// the function stays level outside the grid.
class RadialBasis final : public Function {
 public:
  RadialBasis(Index inputs, Index basis, Index outputs);

  void forward(const float* parameters, Pass& pass) const override;
  void forward_each(const float* parameters, Pass& pass) const override;
  void backward(const float* parameters, Pass& pass, float* gradient) const override;
  void transform_outputs(float* parameters, double factor, double shift) const override;

 private:
  RadialBasis(Index inputs, Index basis, Dense layer);
  void fill_features(Pass& pass) const;

  Index basis_;
  Dense layer_;
};

// Tile coding (Sutton and Barto 2018, section 9.5.4): `tilings` grids of `basis` tiles along each
// input, shifted against each other. An output is the mean of one weight from each grid.
class TileCoding final : public Function {
 public:
  // An input with a count in `categories` is a label from 0, and has a tile for each. If all are,
  // there is one grid: a table.
  TileCoding(const std::vector<Index>& categories, Index basis, Index tilings, Index outputs);

  void forward(const float* parameters, Pass& pass) const override;
  void forward_each(const float* parameters, Pass& pass) const override;
  void backward(const float* parameters, Pass& pass, float* gradient) const override;
  void transform_outputs(float* parameters, double factor, double shift) const override;

  void nudge(float* parameters, Pass& pass, Index output, float amount) const override;

 private:
  void find_tiles(Pass& pass) const;
  // `weight(sample, index)` is that parameter of that sample.
  void average_tiles(Pass& pass, const auto& weight) const;

  std::vector<Index> categories_;
  Index basis_;
  Index tilings_;
  std::vector<float> shifts_;  // (tilings, inputs), in tiles
};

}  // namespace policysearch
