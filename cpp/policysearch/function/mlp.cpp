#include "policysearch/function/mlp.hpp"

#include <cmath>

#include "policysearch/base/simd.hpp"

namespace policysearch {
namespace {

using namespace simd;

constexpr Index kFewSamples = kLanes / 2;

bool are_few(const Samples& samples) {
  return samples.count <= kFewSamples && !samples.always_in_lanes;
}

// Room for `width` units and a one, in either layout.
Index sample_stride(Index width) { return round_up(width + 1, kLanes); }
Index block_size(Index width) {
  return std::max((width + 1) * kTile, kFewSamples * sample_stride(width));
}

}  // namespace

Mlp::Plan Mlp::plan(Index inputs, const std::vector<Index>& hidden, Index outputs) {
  Plan plan{.layers = {}, .gradients_at = 0, .gradient_size = 0, .shape = {inputs, outputs, 0, 0}};
  double parameters = 0;
  for (std::size_t index = 0; index <= hidden.size(); ++index) {
    const Index width = index < hidden.size() ? hidden[index] : outputs;
    parameters += static_cast<double>(inputs + 1) * static_cast<double>(width);
    require_memory(parameters * sizeof(float), "The network", "Use smaller hidden layers.");
    plan.layers.push_back(
        {{inputs, width}, plan.shape.parameters, plan.gradients_at, sample_stride(inputs)});
    plan.shape.parameters += plan.layers.back().parameters();
    plan.gradients_at += block_size(inputs);
    plan.gradient_size = std::max(plan.gradient_size, block_size(width));
    inputs = width;
  }
  plan.shape.work = plan.gradients_at + 2 * plan.gradient_size;
  return plan;
}

Mlp::Mlp(Index inputs, const std::vector<Index>& hidden, Index outputs,
         const std::string& activation)
    : Mlp(plan(inputs, hidden, outputs), activation == "tanh") {}

Mlp::Mlp(Plan plan, bool tanh)
    : Function(plan.shape),
      plan_(std::move(plan)),
      activation_(tanh ? Finish::kTanh : Finish::kRelu),
      slope_(tanh ? Finish::kTanhSlope : Finish::kReluSlope) {}

void Mlp::initialize(float* parameters, Random& random, double output_scale) const {
  if (plan_.layers.size() == 1) return;  // with no symmetry to break, zero is the neutral start
  for (const Layer& layer : plan_.layers) {
    const double gain = &layer == &plan_.layers.back() ? output_scale
                        : activation_ == Finish::kRelu ? std::sqrt(2.0)
                                                       : 1.0;
    const double limit = gain * std::sqrt(3.0 / static_cast<double>(layer.inputs));
    std::generate_n(parameters + layer.first_parameter, layer.inputs * layer.outputs,
                    [&] { return static_cast<float>(limit * (2 * random.uniform() - 1)); });
  }
}

void Mlp::through_layers(Pass& pass, const auto& apply) const {
  const float* x = pass.inputs.data;
  for (std::size_t index = 0; index + 1 < plan_.layers.size(); ++index) {
    const Layer& layer = plan_.layers[index];
    float* y = pass.work + plan_.layers[index + 1].input_at;
    apply(layer, x, y, activation_);
    std::fill_n(y + layer.outputs * kTile, kTile, 1.0F);
    x = y;
  }
  apply(plan_.layers.back(), x, pass.outputs.data, Finish::kStore);
}

void Mlp::forward(const float* parameters, Pass& pass) const {
  if (are_few(pass)) return forward_few(parameters, pass);
  through_layers(pass, [&](const Layer& layer, const float* x, float* y, Finish finish) {
    layer.forward(parameters + layer.first_parameter, x, y, pass, finish);
  });
}

void Mlp::forward_each(const float* parameters, Pass& pass) const {
  through_layers(pass, [&](const Layer& layer, const float* x, float* y, Finish finish) {
    layer.forward_each(parameters + layer.first_parameter * kLanes, shape().parameters, x, y,
                       pass.count, finish);
  });
}

void Mlp::backward(const float* parameters, Pass& pass, float* gradient) const {
  if (are_few(pass)) return backward_few(parameters, pass, gradient);
  propagate(parameters, pass, gradient);
}

void Mlp::input_gradient(const float* parameters, Pass& pass, Index first, Block gradient) const {
  const Dense rows{gradient.rows, plan_.layers.front().outputs};
  rows.input_gradient(parameters + first * rows.outputs, nullptr,
                      propagate(parameters, pass, nullptr), gradient.data, pass, Finish::kStore);
}

const float* Mlp::propagate(const float* parameters, Pass& pass, float* gradient) const {
  const float* dy = pass.output_gradient.data;
  for (Index index = std::ssize(plan_.layers) - 1; index >= 0; --index) {
    const Layer& layer = plan_.layers[index];
    const float* x = index == 0 ? pass.inputs.data : pass.work + layer.input_at;
    if (gradient != nullptr)
      layer.add_weight_gradient(x, dy, pass, gradient + layer.first_parameter);
    if (index == 0) break;
    float* dx = gradient_memory(pass, index);
    layer.input_gradient(parameters + layer.first_parameter, x, dy, dx, pass, slope_);
    dy = dx;
  }
  return dy;
}

// A layer's sums change through its own weights, and through its inputs.
void Mlp::tangent(const float* parameters, const float* direction, Pass& pass, Block change) const {
  const float* dx = nullptr;
  for (Index index = 0; const Layer& layer : plan_.layers) {
    const bool last = &layer == &plan_.layers.back();
    const float* x = index == 0 ? pass.inputs.data : pass.work + layer.input_at;
    float* dy = last ? change.data : gradient_memory(pass, index);
    layer.forward(direction + layer.first_parameter, x, dy, pass, Finish::kStore);
    if (dx != nullptr) {
      multiply({layer.outputs, pass.count, layer.inputs, parameters + layer.first_parameter, 1,
                layer.outputs, dx, kTile, dy, kTile, Finish::kAdd});
    }
    if (last) return;
    const float* y = pass.work + plan_.layers[++index].input_at;
    for (Index unit = 0; unit < layer.outputs; ++unit) {
      apply_slope(slope_, y + unit * kTile, pass.count, dy + unit * kTile);
    }
    dx = dy;
  }
}

void Mlp::forward_few(const float* parameters, Pass& pass) const {
  const Index count = pass.count;
  Rows<float> x{pass.work, count, plan_.layers.front().stride};
  for (Index sample = 0; sample < count; ++sample) {
    for (Index input = 0; input < shape().inputs; ++input)
      x[sample][input] = pass.inputs[input][sample];
  }
  for (std::size_t index = 0; index < plan_.layers.size(); ++index) {
    const Layer& layer = plan_.layers[index];
    const bool last = index + 1 == plan_.layers.size();
    const Rows<float> y{pass.work + (last ? plan_.gradients_at : plan_.layers[index + 1].input_at),
                        count, sample_stride(layer.outputs)};
    for (Index sample = 0; sample < count; ++sample) x[sample][layer.inputs] = 1;
    multiply({count, layer.outputs, layer.inputs + 1, x.data, x.columns, 1,
              parameters + layer.first_parameter, layer.outputs, y.data, y.columns,
              last ? Finish::kStore : activation_});
    x = y;
  }
  for (Index output = 0; output < shape().outputs; ++output) {
    store(pass.outputs[output], 0);
    for (Index sample = 0; sample < count; ++sample)
      pass.outputs[output][sample] = x[sample][output];
  }
}

void Mlp::backward_few(const float* parameters, Pass& pass, float* gradient) const {
  const Index count = pass.count;
  const Index layers = std::ssize(plan_.layers);
  Rows<float> dy{gradient_memory(pass, layers), count, sample_stride(shape().outputs)};
  for (Index sample = 0; sample < count; ++sample) {
    for (Index output = 0; output < shape().outputs; ++output) {
      dy[sample][output] = pass.output_gradient[output][sample];
    }
  }
  for (Index index = layers - 1; index >= 0; --index) {
    const Layer& layer = plan_.layers[index];
    const float* x = pass.work + layer.input_at;
    // Zero padding makes it harmless to add past the end of a row of weights.
    for (Index sample = 0; sample < count; ++sample) {
      std::fill(dy[sample] + layer.outputs, dy[sample] + round_up(layer.outputs, kLanes), 0.0F);
    }
    multiply({layer.inputs + 1, layer.outputs, count, x, 1, layer.stride, dy.data, dy.columns,
              gradient + layer.first_parameter, layer.outputs, Finish::kAdd});
    if (index == 0) break;
    const Rows<float> dx{gradient_memory(pass, index), count, layer.stride};
    multiply_by_transposed({count, layer.inputs, layer.outputs, dy.data, dy.columns, 1,
                            parameters + layer.first_parameter, layer.outputs, dx.data, dx.columns,
                            slope_, x});
    dy = dx;
  }
}

void Mlp::transform_outputs(float* parameters, double factor, double shift) const {
  const Layer& last = plan_.layers.back();
  last.transform_outputs(parameters + last.first_parameter, factor, shift);
}

Rows<float> Mlp::input_layer(float* parameters) const {
  return {parameters, shape().inputs + 1, plan_.layers.front().outputs};
}

}  // namespace policysearch
