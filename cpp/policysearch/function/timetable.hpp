// A linear function for each step. The last input is the step, counted from 0. It is made from a
// plan, and is never trained.
#pragma once

#include "policysearch/function/function.hpp"

namespace policysearch {

class Timetable final : public Function {
 public:
  // The parameters have a row for each output of each step: its weights, then its bias.
  Timetable(Index inputs, Index outputs, Index steps)
      : Function({inputs + 1, outputs, steps * outputs * (inputs + 1), 0}),
        last_step_(static_cast<float>(steps - 1)) {}

  void forward(const float* parameters, Pass& pass) const override {
    const Index clock = shape().inputs - 1;
    std::ranges::fill(pass.outputs.flat(), 0.0F);
    for (Index lane = 0; lane < pass.count; ++lane) {
      const auto step =
          static_cast<Index>(std::min(last_step_, std::max(0.0F, pass.inputs[clock][lane])));
      const float* weights = parameters + step * shape().outputs * shape().inputs;
      for (Index output = 0; output < shape().outputs; ++output, weights += shape().inputs) {
        double total = weights[clock];
        for (Index i = 0; i < clock; ++i) total += double{weights[i]} * pass.inputs[i][lane];
        pass.outputs[output][lane] = static_cast<float>(total);
      }
    }
  }

  void forward_each(const float* /*parameters*/, Pass& /*pass*/) const override { refuse(); }
  void backward(const float* /*parameters*/, Pass& /*pass*/, float* /*gradient*/) const override {
    refuse();
  }
  void transform_outputs(float* /*parameters*/, double /*factor*/,
                         double /*shift*/) const override {
    refuse();
  }

 private:
  static void refuse() {
    throw std::invalid_argument("A plan cannot be trained. Start from another policy.");
  }

  float last_step_;
};

}  // namespace policysearch
