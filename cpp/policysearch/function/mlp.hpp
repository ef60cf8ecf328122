// A multilayer perceptron. With no hidden layers it is the linear function.
#pragma once

#include <string>
#include <vector>

#include "policysearch/function/dense.hpp"
#include "policysearch/function/function.hpp"

namespace policysearch {

class Mlp final : public Function {
 public:
  // `activation` is "tanh" or "relu".
  Mlp(Index inputs, const std::vector<Index>& hidden, Index outputs, const std::string& activation);

  void initialize(float* parameters, Random& random, double output_scale) const override;
  void forward(const float* parameters, Pass& pass) const override;
  void forward_each(const float* parameters, Pass& pass) const override;
  void backward(const float* parameters, Pass& pass, float* gradient) const override;
  void tangent(const float* parameters, const float* direction, Pass& pass,
               Block change) const override;
  // The gradient of Σ output_gradient · outputs by the inputs from `first` on.
  void input_gradient(const float* parameters, Pass& pass, Index first, Block gradient) const;
  void transform_outputs(float* parameters, double factor, double shift) const override;
  Rows<float> input_layer(float* parameters) const override;

 private:
  struct Layer : Dense {
    Index first_parameter;
    Index input_at;  // in the work memory
    Index stride;    // between the samples of its input, when they are few
  };
  struct Plan {
    std::vector<Layer> layers;
    Index gradients_at;
    Index gradient_size;
    Shape shape;
  };
  static Plan plan(Index inputs, const std::vector<Index>& hidden, Index outputs);
  Mlp(Plan plan, bool tanh);

  // `apply(layer, x, y, finish)` does one layer.
  void through_layers(Pass& pass, const auto& apply) const;
  // Returns the gradient by the first layer's sums, and adds that by the parameters if asked.
  const float* propagate(const float* parameters, Pass& pass, float* gradient) const;

  // Too few samples to fill the lanes go through with units in the lanes instead.
  void forward_few(const float* parameters, Pass& pass) const;
  void backward_few(const float* parameters, Pass& pass, float* gradient) const;

  float* gradient_memory(const Pass& pass, Index layer) const {
    return pass.work + plan_.gradients_at + layer % 2 * plan_.gradient_size;
  }

  Plan plan_;
  Finish activation_;
  Finish slope_;
};

}  // namespace policysearch
