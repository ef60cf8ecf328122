#include "policysearch/function/features.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/base/simd.hpp"

namespace policysearch {
namespace {

using namespace simd;

Index count_features(Index inputs, Index per_input, Index grids) {
  const double features = static_cast<double>(grids) * std::pow(per_input, inputs);
  if (features > kMaxFeatures) {
    fail("A grid with ", per_input, " cells along each of ", inputs, " inputs has ", features,
         " features, and the limit is ", kMaxFeatures, ". Lower basis, or use an 'mlp'.");
  }
  return std::llround(features);
}

}  // namespace

RadialBasis::RadialBasis(Index inputs, Index basis, Index outputs)
    : RadialBasis(inputs, basis, Dense{count_features(inputs, basis, 1), outputs}) {}

RadialBasis::RadialBasis(Index inputs, Index basis, Dense layer)
    : Function({inputs, layer.outputs, layer.parameters(), (layer.inputs + 1 + basis) * kTile}),
      basis_(basis),
      layer_(layer) {}

void RadialBasis::forward(const float* parameters, Pass& pass) const {
  constexpr double kWidth = 0.7;  // the bumps' standard deviation, in spacings of the grid
  const Block features{pass.work, layer_.inputs + 1, kTile};
  const Block bumps{features[features.rows], basis_, kTile};
  for (Index lane = 0; lane < pass.count; lane += kLanes) {
    // A Gaussian on a grid is a product of one along each input, so few exponentials are needed.
    Index filled = 1;
    store(features[0] + lane, 1);
    for (Index input = shape().inputs - 1; input >= 0; --input, filled *= basis_) {
      const Floats position = (load(pass.inputs[input] + lane) + 1) * (0.5 * (basis_ - 1));
      const Floats inside = clamp(position, -2, basis_ + 1);
      Floats total = 0;
      for (Index centre = 0; centre < basis_; ++centre) {
        const Floats bump = exp((inside - centre) * (inside - centre) * (-0.5 / (kWidth * kWidth)));
        store(bumps[centre] + lane, bump);
        total += bump;
      }
      for (Index centre = basis_ - 1; centre >= 0; --centre) {
        const Floats share = load(bumps[centre] + lane) / total;
        for (Index feature = 0; feature < filled; ++feature) {
          const Floats value = share * load(features[feature] + lane);
          // Far tails would otherwise become slow subnormal numbers.
          store(features[centre * filled + feature] + lane, zero_unless(value > 1e-12, value));
        }
      }
    }
    store(features[layer_.inputs] + lane, 1);
  }
  layer_.forward(parameters, features.data, pass.outputs.data, pass.count, Finish::kStore);
}

void RadialBasis::backward(const float* /*parameters*/, Pass& pass, float* gradient) const {
  layer_.add_weight_gradient(pass.work, pass.output_gradient.data, pass.count, gradient);
}

void RadialBasis::transform_outputs(float* parameters, double factor, double shift) const {
  layer_.transform_outputs(parameters, factor, shift);
}

// A shifted grid needs one more tile along each input to cover the same range.
TileCoding::TileCoding(Index inputs, Index basis, Index tilings, Index outputs)
    : Function(
          {inputs, outputs, count_features(inputs, basis + 1, tilings) * outputs, tilings * kTile}),
      basis_(basis),
      tilings_(tilings) {
  for (Index tiling = 0; tiling < tilings; ++tiling) {
    // Odd multiples keep the grids from lining up along the diagonal.
    for (Index input = 0; input < inputs; ++input) {
      shifts_.push_back(static_cast<float>(tiling * (2 * input + 1) % tilings) /
                        static_cast<float>(tilings));
    }
  }
}

void TileCoding::forward(const float* parameters, Pass& pass) const {
  const Index inputs = shape().inputs;
  const Block active{pass.work, tilings_, kTile};  // below 2²⁴, so exact as floats
  for (Index lane = 0; lane < pass.count; lane += kLanes) {
    for (Index tiling = 0; tiling < tilings_; ++tiling) {
      Floats feature = tiling;
      for (Index input = 0; input < inputs; ++input) {
        const Floats position = (load(pass.inputs[input] + lane) + 1) * (0.5 * basis_);
        const Floats inside = min(zero_unless(position > 0, position), basis_);
        feature = fma(feature, basis_ + 1, floor(inside + shifts_[tiling * inputs + input]));
      }
      store(active[tiling] + lane, feature);
    }
  }
  const Index outputs = shape().outputs;
  for (Index output = 0; output < outputs; ++output) {
    float* values = pass.outputs[output];
    std::fill_n(values, round_up(pass.count, kLanes), 0.0F);
    for (Index sample = 0; sample < pass.count; ++sample) {
      float total = 0;
      for (Index tiling = 0; tiling < tilings_; ++tiling) {
        total += parameters[static_cast<Index>(active[tiling][sample]) * outputs + output];
      }
      values[sample] = total / static_cast<float>(tilings_);
    }
  }
}

void TileCoding::backward(const float* /*parameters*/, Pass& pass, float* gradient) const {
  const Block active{pass.work, tilings_, kTile};
  const Index outputs = shape().outputs;
  for (Index output = 0; output < outputs; ++output) {
    for (Index sample = 0; sample < pass.count; ++sample) {
      const float share = pass.output_gradient[output][sample] / static_cast<float>(tilings_);
      for (Index tiling = 0; tiling < tilings_; ++tiling) {
        gradient[static_cast<Index>(active[tiling][sample]) * outputs + output] += share;
      }
    }
  }
}

void TileCoding::transform_outputs(float* parameters, double factor, double shift) const {
  for (float& weight : std::span(parameters, shape().parameters)) {
    weight = static_cast<float>(factor * weight + shift);
  }
}

}  // namespace policysearch
