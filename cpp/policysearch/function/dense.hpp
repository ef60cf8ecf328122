// One fully connected layer on a tile. Its weights are a row-major (inputs + 1, outputs) matrix
// whose last row is the bias; the block of inputs ends in a matching row of ones.
#pragma once

#include "policysearch/function/product.hpp"
#include "policysearch/function/tile.hpp"

namespace policysearch {

struct Dense {
  Index inputs;
  Index outputs;

  Index parameters() const { return (inputs + 1) * outputs; }

  void forward(const float* weights, const float* x, float* y, const Samples& samples,
               Finish finish) const;
  // With other weights in each lane. Those of a packet are `total` parameters after the one before.
  void forward_each(const float* weights, Index total, const float* x, float* y, Index count,
                    Finish finish) const;
  void add_weight_gradient(const float* x, const float* dy, const Samples& samples,
                           float* gradient) const;
  // `slope` is that of the activation which produced x.
  void input_gradient(const float* weights, const float* x, const float* dy, float* dx,
                      const Samples& samples, Finish slope) const;

  void transform_outputs(float* weights, double factor, double shift) const;
};

}  // namespace policysearch
