#include "policysearch/optimize/optimizer.hpp"

#include <cmath>

#include "policysearch/base/simd.hpp"

namespace policysearch {
namespace {

using namespace simd;

constexpr double kMeanDecay = 0.9;
constexpr double kSquareDecay = 0.999;
constexpr double kEpsilon = 1e-8;

double norm(const Buffer<float>& values) {
  std::array<Floats, 4> sums{0, 0, 0, 0};
  const Index size = std::ssize(values);
  Index i = 0;
  for (; i + 4 * kLanes <= size; i += 4 * kLanes) {
    for (Index j = 0; j < 4; ++j) {
      const Floats value = load(&values[i + j * kLanes]);
      sums[j] = fma(value, value, sums[j]);
    }
  }
  for (; i < size; i += kLanes) {
    const Floats value = zero_unless(first_lanes(size - i), load(&values[i]));
    sums[0] = fma(value, value, sums[0]);
  }
  return std::sqrt(sum(sums[0] + sums[1] + sums[2] + sums[3]));
}

}  // namespace

Optimizer::Optimizer(const std::string& method, Index size, double max_norm)
    : adam_(method == "adam"),
      max_norm_(max_norm),
      mean_(adam_ ? size : 0),
      mean_square_(adam_ ? size : 0) {}

void Optimizer::ascend(Buffer<float>& parameters, const Buffer<float>& gradient,
                       double learning_rate) {
  Step step = next_step(learning_rate);
  if (max_norm_ > 0) step.shortening = max_norm_ / std::max(norm(gradient), max_norm_);
  apply(step, parameters, gradient, {0, std::ssize(parameters)});
}

Optimizer::Step Optimizer::next_step(double learning_rate) {
  const auto steps = static_cast<double>(++steps_);
  // Both of Adam's bias corrections are folded into the step and epsilon, until they round to 1.
  if (!adam_ || steps > 40'000) return {learning_rate, kEpsilon};
  const double correction = std::sqrt(1 - std::pow(kSquareDecay, steps));
  return {learning_rate * correction / (1 - std::pow(kMeanDecay, steps)), kEpsilon * correction};
}

void Optimizer::apply(const Step& step, Buffer<float>& parameters, const Buffer<float>& gradient,
                      Range part) {
  float* theta = parameters.data();
  const float* slope = gradient.data();
  if (!adam_) {
    const auto size = static_cast<float>(step.size * step.shortening);
    for (Index i = part.begin; i < part.end; ++i) theta[i] += size * slope[i];
    return;
  }
  const Floats size = step.size;
  const Floats epsilon = step.epsilon;
  const Floats scale = step.shortening;
  float* means = mean_.data();
  float* squares = mean_square_.data();
  for (Index i = part.begin; i < part.end; i += kLanes) {
    const Floats g = scale * load(slope + i);
    // The floors keep the moments of idle weights from decaying into slow subnormal numbers.
    Floats mean = fma(1 - kMeanDecay, g - load(means + i), load(means + i));
    mean = zero_unless(abs(mean) > 1e-25, mean);
    const Floats square =
        max(fma(1 - kSquareDecay, g * g - load(squares + i), load(squares + i)), 1e-30);
    store(means + i, mean);
    store(squares + i, square);
    store(theta + i, fma(size, mean / (sqrt(square) + epsilon), load(theta + i)));
  }
}

void Optimizer::persist(const Archive& archive) {
  archive.value("steps", steps_);
  archive.fixed("mean", mean_);
  archive.fixed("mean_square", mean_square_);
}

}  // namespace policysearch
