#include "policysearch/function/function.hpp"

#include <cstring>
#include <utility>

#include "policysearch/base/simd.hpp"

namespace policysearch {

using namespace simd;

void Function::tangent(const float* /*parameters*/, const float* direction, Pass& pass,
                       Block change) const {
  std::swap(pass.outputs, change);
  forward(direction, pass);
  std::swap(pass.outputs, change);
}

void Function::nudge(float* parameters, Pass& pass, Index output, float amount) const {
  const Index size = shape_.parameters;
  const Scratch memory(size + kLanes);
  float* gradient = memory.data();
  std::memset(gradient, 0, (size + kLanes) * sizeof(float));
  for (Index row = 0; row < shape_.outputs; ++row) {
    store(pass.output_gradient[row], zero_unless(first_lanes(row == output ? 1 : 0), 1));
  }
  backward(parameters, pass, gradient);
  Floats squares = 0;
  for (Index i = 0; i < size; i += kLanes)
    squares = fma(load(gradient + i), load(gradient + i), squares);
  const float step = amount / sum(squares);  // a bias keeps this from being zero
  for (Index i = 0; i < size; ++i) parameters[i] += step * gradient[i];
}

LaneParameters::LaneParameters(const Function& function, Index lanes, bool shared)
    : function_(function),
      size_(function.shape().parameters),
      shared_(shared && size_ > kTile),
      floats_(shared_ ? size_ + kMaxLanes : round_up(lanes, kLanes) * size_),
      memory_(floats_) {
  std::fill_n(memory_.data(), floats_, 0.0F);
}

void LaneParameters::set(Index lane, const double* parameters) {
  if (shared_ && lane > 0) return;
  float* target = memory_.data() + lane / kLanes * kLanes * size_ + lane % kLanes;
  const Index stride = shared_ ? 1 : kLanes;
  for (Index i = 0; i < size_; ++i) target[i * stride] = static_cast<float>(parameters[i]);
}

void LaneParameters::forward(Index lane, Pass& pass) const {
  if (shared_) return function_.forward(memory_.data(), pass);
  function_.forward_each(memory_.data() + lane * size_, pass);
}

}  // namespace policysearch
