// A parametrised function of a tile of samples. It is immutable: the caller owns the parameters.
#pragma once

#include "policysearch/base/random.hpp"
#include "policysearch/function/tile.hpp"

namespace policysearch {

class Function;

// One tile's way through a function, forward and back. Lives on the stack.
class Pass : public Samples {
 public:
  Pass(const Function& function, const Samples& samples);
  Pass(const Function& function, Index count) : Pass(function, Samples{count}) {}

  Block inputs;
  Block outputs;
  Block output_gradient;
  float* work;  // what `forward` leaves for `backward`

 private:
  Scratch memory_;
};

class Function {
 public:
  struct Shape {
    Index inputs;
    Index outputs;
    Index parameters;
    Index work;
  };

  explicit Function(Shape shape) : shape_(shape) {}
  virtual ~Function() = default;

  const Shape& shape() const { return shape_; }

  // Fills zeroed parameters. The outputs start about `output_scale` in size.
  virtual void initialize(float* /*parameters*/, Random& /*random*/,
                          double /*output_scale*/) const {}

  virtual void forward(const float* parameters, Pass& pass) const = 0;
  // The same with other parameters in each lane: see LaneParameters.
  virtual void forward_each(const float* parameters, Pass& pass) const = 0;
  // Adds the gradient of Σ output_gradient · outputs. `gradient` must be in a Buffer.
  virtual void backward(const float* parameters, Pass& pass, float* gradient) const = 0;

  // How the outputs of a pass change as the parameters move along `direction`. This default is for
  // functions that are linear in their parameters.
  virtual void tangent(const float* parameters, const float* direction, Pass& pass,
                       Block change) const;
  // Moves one output of a pass of one sample by `amount`, along its gradient: the normalised
  // least-mean-squares step. It is exact for functions that are linear in their parameters.
  virtual void nudge(float* parameters, Pass& pass, Index output, float amount) const;
  // Changes the parameters so that every output y becomes factor · y + shift.
  virtual void transform_outputs(float* parameters, double factor, double shift) const = 0;

  // The weights on the inputs, one row to an input and then the biases; empty if there are none.
  virtual Rows<float> input_layer(float* /*parameters*/) const { return {}; }

 private:
  Shape shape_;
};

// A set of parameters for each lane, laid out as (packets, parameters, lanes of a packet).
class LaneParameters {
 public:
  // With `shared`, all lanes have those of lane 0, which a large function then loads only once.
  LaneParameters(const Function& function, Index lanes, bool shared);

  void set(Index lane, const double* parameters);
  // For the lanes from one that begins a packet.
  void forward(Index lane, Pass& pass) const;

 private:
  const Function& function_;
  Index size_;
  bool shared_;
  Index floats_;
  Scratch memory_;
};

// A row of ones follows the inputs, so that a bias is a weight like any other.
inline Pass::Pass(const Function& function, const Samples& samples)
    : Samples(samples),
      memory_((function.shape().inputs + 1 + 2 * function.shape().outputs) * kTile +
              function.shape().work) {
  const Function::Shape& shape = function.shape();
  inputs = {memory_.data(), shape.inputs, kTile};
  outputs = {inputs[shape.inputs + 1], shape.outputs, kTile};
  output_gradient = {outputs[shape.outputs], shape.outputs, kTile};
  work = output_gradient[shape.outputs];
  std::fill_n(inputs[shape.inputs], kTile, 1.0F);
}

}  // namespace policysearch
