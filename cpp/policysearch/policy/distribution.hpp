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
  float epsilon;  // of an ε-greedy choice
};

class Distribution {
 public:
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

  // The Fisher matrix M of a sample, by the outputs, is Σ f fᵀ over `fisher_rank` factors f. Its
  // parameters are log standard deviations, whose part is kLogStdInformation times the identity.
  static constexpr double kLogStdInformation = 2;
  virtual Index fisher_rank() const = 0;
  virtual void fisher_factor(const Head& head, Index column, Block factor) const = 0;
  // M times a change of the outputs.
  virtual void fisher_product(const Head& head, Block change, Block product) const = 0;
};

class Gaussian : public Distribution {
 public:
  // Like `backward`, for Σᵢ (f(aᵢ) + entropy_weight Hᵢ), where a = mean + σ z with z held fixed.
  virtual void pathwise_backward(const Head& head, Block actions, Block action_gradient,
                                 float entropy_weight, Block output_gradient,
                                 float* parameter_gradient) const = 0;
};

// Independent normals. The outputs are the means, and the parameters the log standard deviations.
std::shared_ptr<const Distribution> make_gaussian(Index size);
// The outputs are the means, and then the logs of the standard deviations over `initial_std`.
std::shared_ptr<const Distribution> make_varying_gaussian(Index size, double initial_std);
// Independent choices, with `counts[i]` logits for the i-th.
std::shared_ptr<const Distribution> make_categorical(const std::vector<Index>& counts);
// The outputs are values. A choice is uniform with probability ε, and otherwise among the best.
std::shared_ptr<const Distribution> make_epsilon_greedy(const std::vector<Index>& counts);

}  // namespace policysearch
