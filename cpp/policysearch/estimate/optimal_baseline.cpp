#include "policysearch/estimate/optimal_baseline.hpp"

#include <cmath>

namespace policysearch {

const Buffer<float>& OptimalBaseline::gradient(const Policy& policy, ScoreSum& scores,
                                               std::span<const Range> episodes,
                                               std::span<const double> weights,
                                               std::span<const double> discounts,
                                               double entropy_weight, ThreadPool& pool) {
  const Index size = policy.approximator().size();
  const Index count = std::ssize(episodes);
  require_memory(2.0 * sizeof(float) * static_cast<double>(size) * static_cast<double>(count),
                 "The optimal baseline", "Lower episodes_per_update, or use baseline='value'.");
  scores.by_episode(policy, episodes, weights, entropy_weight, estimates_, pool);
  scores.by_episode(policy, episodes, discounts, 0, score_sums_, pool);

  // The memory of earlier batches fades by half every 20 episodes.
  const double fading = std::exp2(-static_cast<double>(count) / 20);
  earlier_.products.resize(size);
  earlier_.squares.resize(size);
  latest_ = earlier_;
  gradient_.resize(size);
  pool.run_pieces(size, 1024, [&](Range part) {
    double* products = latest_.products.data();
    double* squares = latest_.squares.data();
    for (Index k = part.begin; k < part.end; ++k) {
      products[k] *= fading;
      squares[k] *= fading;
      gradient_[k] = 0;
    }
    for (Index episode = 0; episode < count; ++episode) {
      for (Index k = part.begin; k < part.end; ++k) {
        const double s = score_sums_[episode][k];
        products[k] += estimates_[episode][k] * s;
        squares[k] += s * s;
      }
    }
    for (Index episode = 0; episode < count; ++episode) {
      for (Index k = part.begin; k < part.end; ++k) {
        const double g = estimates_[episode][k];
        const double s = score_sums_[episode][k];
        const double others = squares[k] - s * s;
        const double baseline = others > 1e-9 * squares[k] ? (products[k] - g * s) / others : 0;
        gradient_[k] += static_cast<float>((g - baseline * s) / static_cast<double>(count));
      }
    }
  });
  return gradient_;
}

void OptimalBaseline::persist(const Archive& archive, Index parameters) {
  earlier_.products.resize(parameters);
  earlier_.squares.resize(parameters);
  archive.fixed("products", earlier_.products);
  archive.fixed("squares", earlier_.squares);
}

}  // namespace policysearch
