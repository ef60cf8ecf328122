// Score functions, ∇ log π(a | s), and the gradient estimates that weigh them.
#pragma once

#include "policysearch/estimate/gradient_sum.hpp"
#include "policysearch/policy/policy.hpp"

namespace policysearch {

// Weighted sums of scores over a batch, without ever storing the scores.
class ScoreSum {
 public:
  // Fills the weights of a tile's rows, given their log probabilities under the current parameters.
  using Weigh = FunctionRef<void(Chosen rows, const TileRow& log_probs, TileRow& weights)>;

  // `actions` are in the policy's own units, and must outlive the sums.
  void set_batch(const Policy& policy, Rows<const double> observations, Rows<const float> actions,
                 ThreadPool& pool);

  // Σᵢ wᵢ ∇ log π(aᵢ | sᵢ) + entropy_weight Σᵢ ∇ H(π(· | sᵢ)). It lasts until the next call.
  const Buffer<float>& over(const Policy& policy, Chosen rows, Weigh weigh, double entropy_weight,
                            ThreadPool& pool);

  // Adds one tile's part of the sum to a gradient in a Buffer. Threads may call it at once.
  void add_tile(const Policy& policy, Chosen tile, Weigh weigh, double entropy_weight,
                float* gradient) const;

  // The weighted sum over each episode by itself.
  void by_episode(const Policy& policy, std::span<const Range> episodes,
                  std::span<const double> weights, double entropy_weight,
                  std::vector<Buffer<float>>& sums, ThreadPool& pool);
  void log_probs(const Policy& policy, Chosen rows, std::span<float> log_probs,
                 ThreadPool& pool) const;

  Rows<const float> inputs() const { return inputs_.view(); }

 private:
  RowOrder order_;
  Table<float> inputs_;
  Rows<const float> actions_;
  GradientSum sum_;
};

// Weights that are known beforehand, one to a row of the batch.
struct FixedWeights {
  std::span<const double> weights;
  double scale;

  void operator()(Chosen rows, const TileRow& /*log_probs*/, TileRow& tile_weights) const {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      tile_weights[i] = static_cast<float>(scale * weights[rows[i]]);
    }
  }
};

// These take actions in the units of the action space.
void scores(const Policy& policy, Rows<const double> observations, Rows<const double> actions,
            Rows<double> scores, ThreadPool& pool);
void mean_weighted_score(const Policy& policy, Rows<const double> observations,
                         Rows<const double> actions, std::span<const double> weights,
                         std::span<double> gradient, ThreadPool& pool);

}  // namespace policysearch
