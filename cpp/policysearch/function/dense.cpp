#include "policysearch/function/dense.hpp"

#include "policysearch/base/simd.hpp"

namespace policysearch {

using namespace simd;

namespace {

// Weights are used once each, so loading them is the limit, and a few sums at a time are enough.
template <Index kUnits>
void sum_units(const float* weights, Index stride, const float* x, Index depth, float* y,
               Finish finish) {
  std::array<Floats, kUnits> sums;
  sums.fill(0);
  for (Index k = 0; k < depth; ++k, weights += stride) {
    const Floats input = load(x + k * kTile);
#pragma GCC unroll 8
    for (Index unit = 0; unit < kUnits; ++unit)
      sums[unit] = fma(load(weights + unit * kLanes), input, sums[unit]);
  }
#pragma GCC unroll 8
  for (Index unit = 0; unit < kUnits; ++unit)
    store(y + unit * kTile, finish == Finish::kRelu ? max(sums[unit], 0) : sums[unit]);
}

}  // namespace

void Dense::forward_each(const float* weights, Index total, const float* x, float* y, Index count,
                         Finish finish) const {
  const Dense layer = *this;  // a copy that the stores cannot alias
  Index unit = 0;
  const auto sum_groups = [&]<Index kUnits> {
    for (; unit + kUnits <= layer.outputs; unit += kUnits) {
      for (Index lane = 0; lane < count; lane += kLanes) {
        sum_units<kUnits>(weights + lane * total + unit * kLanes, layer.outputs * kLanes, x + lane,
                          layer.inputs + 1, y + unit * kTile + lane, finish);
      }
    }
  };
  sum_groups.operator()<8>();
  sum_groups.operator()<4>();
  sum_groups.operator()<1>();
  for (Index lane = 0; finish == Finish::kTanh && lane < count; lane += kLanes) {
    for (unit = 0; unit < layer.outputs; ++unit)
      store(y + unit * kTile + lane, tanh(load(y + unit * kTile + lane)));
  }
}

void Dense::forward(const float* weights, const float* x, float* y, const Samples& samples,
                    Finish finish) const {
  multiply({outputs, samples.count, inputs + 1, weights, 1, outputs, x, kTile, y, kTile, finish},
           samples.precision);
}

void Dense::add_weight_gradient(const float* x, const float* dy, const Samples& samples,
                                float* gradient) const {
  const Index count = samples.count;
  if (outputs < kLanes / 4 + 1) {
    multiply_by_transposed(
        {inputs + 1, outputs, count, x, kTile, 1, dy, kTile, gradient, outputs, Finish::kAdd});
    return;
  }
  // This sum runs over samples, so outputs take the lanes. The padding is zero, which makes it
  // harmless to add past the end of a row; the spare packet keeps rows in different cache sets.
  const Index stride = round_up(outputs, kLanes) + (outputs > kTile ? kLanes : 0);
  const Scratch by_sample(kTile * stride);
  float* target = by_sample.data();
  for (Index first = 0; first < count; first += kLanes) {
    for (Index output = 0; output < outputs; output += kLanes) {
      const float* source = dy + output * kTile + first;
      const Index rows = outputs - output;
      transpose(
          [&](Index row) { return row < rows ? load(source + row * kTile) : 0; },
          [&](Index lane, Floats row) { store(target + (first + lane) * stride + output, row); });
    }
  }
  multiply(
      {inputs + 1, outputs, count, x, kTile, 1, target, stride, gradient, outputs, Finish::kAdd},
      samples.precision);
}

void Dense::input_gradient(const float* weights, const float* x, const float* dy, float* dx,
                           const Samples& samples, Finish slope) const {
  multiply({inputs, samples.count, outputs, weights, outputs, 1, dy, kTile, dx, kTile, slope, x},
           samples.precision);
}

void Dense::transform_outputs(float* weights, double factor, double shift) const {
  for (Index i = 0; i < parameters(); ++i) {
    weights[i] = static_cast<float>(factor * weights[i] + (i < inputs * outputs ? 0 : shift));
  }
}

}  // namespace policysearch
