// A tile's way through one critic or a pair of them, forward and back. Lives on the stack.
#pragma once

#include "policysearch/function/approximator.hpp"

namespace policysearch {

// A critic that starts at zero, which prefers no scale of reward. It is a function of the
// observation and of `actions` more inputs. Those need an MLP.
Approximator make_critic(const Space& observations, Index actions, const FunctionOptions& options,
                         Random random);

class CriticPass {
 public:
  // A pair must have the same normaliser. `actions` may have no rows.
  CriticPass(std::span<const Approximator> critics, Rows<const double> observations,
             const Samples& samples, Block actions = {});

  // The least of the critics' values.
  const TileRow& values() const { return values_; }

  // Adds the gradient of Σᵢ weightsᵢ Vᵢ for the first critic.
  void add_gradient(const TileRow& weights, float* gradient);
  // Adds the gradient of -½ Σᵢ weightsᵢ (targetsᵢ - Vᵢ)² for each critic.
  void add_regression_gradients(const TileRow& targets, const TileRow& weights,
                                std::span<Buffer<float>> gradients);
  // Writes the gradient of `weight` times the least value by the actions. The samples must be
  // always_in_lanes.
  void action_gradient(float weight, Block gradient);

 private:
  Pass& pass(std::size_t critic) { return critic == 0 ? first_ : second_.value(); }

  std::span<const Approximator> critics_;
  Pass first_;
  std::optional<Pass> second_;
  TileRow values_;
};

}  // namespace policysearch
