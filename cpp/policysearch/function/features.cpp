#include "policysearch/function/features.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/base/simd.hpp"

namespace policysearch {
namespace {

using namespace simd;

Index checked_features(double features, Index inputs) {
  if (features > kMaxFeatures) {
    fail("A grid over these ", inputs, " inputs has ", features, " features, and the limit is ",
         kMaxFeatures, ". Lower basis, or use an 'mlp', as PPO does.");
  }
  return std::llround(features);
}

Index useful_tilings(const std::vector<Index>& categories, Index tilings) {
  return std::ranges::min(categories) > 0 ? 1 : tilings;
}

// A shifted grid needs one more tile along each input to cover the same range.
Index count_tiles(const std::vector<Index>& categories, Index basis, Index tilings) {
  auto tiles = static_cast<double>(useful_tilings(categories, tilings));
  for (const Index count : categories) tiles *= static_cast<double>(count > 0 ? count : basis + 1);
  return checked_features(tiles, std::ssize(categories));
}

}  // namespace

RadialBasis::RadialBasis(Index inputs, Index basis, Index outputs)
    : RadialBasis(inputs, basis,
                  Dense{checked_features(std::pow(basis, inputs), inputs), outputs}) {}

RadialBasis::RadialBasis(Index inputs, Index basis, Dense layer)
    : Function({inputs, layer.outputs, layer.parameters(), (layer.inputs + 1 + basis) * kTile}),
      basis_(basis),
      layer_(layer) {}

void RadialBasis::fill_features(Pass& pass) const {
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
}

void RadialBasis::forward(const float* parameters, Pass& pass) const {
  fill_features(pass);
  layer_.forward(parameters, pass.work, pass.outputs.data, pass, Finish::kStore);
}

void RadialBasis::forward_each(const float* parameters, Pass& pass) const {
  fill_features(pass);
  layer_.forward_each(parameters, shape().parameters, pass.work, pass.outputs.data, pass.count,
                      Finish::kStore);
}

void RadialBasis::backward(const float* /*parameters*/, Pass& pass, float* gradient) const {
  layer_.add_weight_gradient(pass.work, pass.output_gradient.data, pass, gradient);
}

void RadialBasis::transform_outputs(float* parameters, double factor, double shift) const {
  layer_.transform_outputs(parameters, factor, shift);
}

TileCoding::TileCoding(const std::vector<Index>& categories, Index basis, Index tilings,
                       Index outputs)
    : Function({std::ssize(categories), outputs, count_tiles(categories, basis, tilings) * outputs,
                tilings * kTile}),
      categories_(categories),
      basis_(basis),
      tilings_(useful_tilings(categories, tilings)) {
  for (Index tiling = 0; tiling < tilings_; ++tiling) {
    // Odd multiples keep the grids from lining up along the diagonal.
    for (Index input = 0; input < shape().inputs; ++input) {
      shifts_.push_back(static_cast<float>(tiling * (2 * input + 1) % tilings_) /
                        static_cast<float>(tilings_));
    }
  }
}

void TileCoding::find_tiles(Pass& pass) const {
  const Index inputs = shape().inputs;
  const Block active{pass.work, tilings_, kTile};  // below 2²⁴, so exact as floats
  for (Index lane = 0; lane < pass.count; lane += kLanes) {
    for (Index tiling = 0; tiling < tilings_; ++tiling) {
      Floats feature = tiling;
      for (Index input = 0; input < inputs; ++input) {
        const Floats value = load(pass.inputs[input] + lane);
        if (const Index count = categories_[input]; count > 0) {
          feature = fma(feature, count, clamp(value, 0, count - 1));
          continue;
        }
        const Floats position = (value + 1) * (0.5 * basis_);
        const Floats inside = min(zero_unless(position > 0, position), basis_);
        feature = fma(feature, basis_ + 1, floor(inside + shifts_[tiling * inputs + input]));
      }
      store(active[tiling] + lane, feature);
    }
  }
}

void TileCoding::average_tiles(Pass& pass, const auto& weight) const {
  find_tiles(pass);
  const Block active{pass.work, tilings_, kTile};
  const Index outputs = shape().outputs;
  for (Index output = 0; output < outputs; ++output) {
    float* values = pass.outputs[output];
    std::fill_n(values, round_up(pass.count, kLanes), 0.0F);
    for (Index sample = 0; sample < pass.count; ++sample) {
      float total = 0;
      for (Index tiling = 0; tiling < tilings_; ++tiling) {
        total += weight(sample, static_cast<Index>(active[tiling][sample]) * outputs + output);
      }
      values[sample] = total / static_cast<float>(tilings_);
    }
  }
}

void TileCoding::forward(const float* parameters, Pass& pass) const {
  average_tiles(pass, [=](Index /*sample*/, Index index) { return parameters[index]; });
}

void TileCoding::forward_each(const float* parameters, Pass& pass) const {
  average_tiles(pass, [=, size = shape().parameters](Index sample, Index index) {
    return parameters[(sample / kLanes * size + index) * kLanes + sample % kLanes];
  });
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

void TileCoding::nudge(float* parameters, Pass& pass, Index output, float amount) const {
  const Block active{pass.work, tilings_, kTile};
  for (Index tiling = 0; tiling < tilings_; ++tiling) {
    parameters[static_cast<Index>(*active[tiling]) * shape().outputs + output] += amount;
  }
}

void TileCoding::transform_outputs(float* parameters, double factor, double shift) const {
  for (float& weight : std::span(parameters, shape().parameters)) {
    weight = static_cast<float>(factor * weight + shift);
  }
}

}  // namespace policysearch
