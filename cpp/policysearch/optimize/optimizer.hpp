// Gradient ascent, plain or by Adam (Kingma and Ba 2015).
#pragma once

#include <string>

#include "policysearch/base/state.hpp"

namespace policysearch {

class Optimizer {
 public:
  // `method` is "adam" or "sgd". Longer gradients are shortened to `max_norm`, unless that is 0.
  Optimizer(const std::string& method, Index size, double max_norm = 0);

  void ascend(Buffer<float>& parameters, const Buffer<float>& gradient, double learning_rate);

  // The same in parts, for threads to share: one `next_step`, then `apply` over ranges that begin
  // at whole packets.
  struct Step {
    double size;
    double epsilon;
    double shortening = 1;
  };
  Step next_step(double learning_rate);
  void apply(const Step& step, Buffer<float>& parameters, const Buffer<float>& gradient,
             Range part);

  void persist(const Archive& archive);

 private:
  bool adam_;
  double max_norm_;
  Index steps_ = 0;
  Buffer<float> mean_;
  Buffer<float> mean_square_;
};

}  // namespace policysearch
