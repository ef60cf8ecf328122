// Distributions over a tile's actions, given a function's outputs. They work in the policy's own
// units: a Gaussian's actions are unclipped, with the bounds at ±1, and categories count from 0.
#pragma once

#include <memory>
#include <vector>

#include "policysearch/base/random.hpp"
#include "policysearch/base/space.hpp"
#include "policysearch/function/function.hpp"

namespace policysearch {

// A distribution for each sample of a tile.
struct Head {
  Block outputs;
  const float* parameters;  // those that do not depend on the observation
  Index count;
};

class Distribution {
 public:
  static std::shared_ptr<const Distribution> over(const Space& actions);
  virtual ~Distribution() = default;

  virtual Index outputs() const = 0;
  virtual Index parameters() const = 0;

  virtual void mode(const Head& head, Block actions) const = 0;
  virtual void sample(const Head& head, const Draws& draws, Block actions,
                      TileRow& log_probs) const = 0;
  virtual void log_prob(const Head& head, Block actions, TileRow& log_probs) const = 0;
  virtual void entropy(const Head& head, TileRow& entropies) const = 0;
  virtual void divergence(const Head& from, const Head& to, TileRow& divergences) const = 0;

  // The gradient of Σᵢ (weightsᵢ log π(aᵢ) + entropy_weight Hᵢ): written for the outputs, and added
  // for the parameters.
  virtual void backward(const Head& head, Block actions, const TileRow& weights,
                        float entropy_weight, Block output_gradient,
                        float* parameter_gradient) const = 0;
};

// Independent normals. The outputs are the means, and the parameters the log standard deviations.
std::shared_ptr<const Distribution> make_gaussian(Index size);
// Independent choices, with `counts[i]` logits for the i-th.
std::shared_ptr<const Distribution> make_categorical(const std::vector<Index>& counts);

}  // namespace policysearch
