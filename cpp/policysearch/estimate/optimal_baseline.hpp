// The variance-optimal baseline (Peters and Schaal 2008). An episode gives the estimate g = Σ wₜ ψₜ
// from its scores ψ, and s = Σ dₜ ψₜ has mean zero. For each parameter, g - b s varies least with
// b = E[g s] / E[s²]. An episode's b comes from the other episodes, so the estimate stays unbiased.
#pragma once

#include "policysearch/estimate/score.hpp"

namespace policysearch {

class OptimalBaseline {
 public:
  // The mean over episodes of g - b s. `weights` are the w, and `discounts` the d.
  const Buffer<float>& gradient(const Policy& policy, ScoreSum& scores,
                                std::span<const Range> episodes, std::span<const double> weights,
                                std::span<const double> discounts, double entropy_weight,
                                ThreadPool& pool);
  // Lets the latest batch count toward later baselines, which a batch of one episode needs.
  void remember() { earlier_ = latest_; }

  void persist(const Archive& archive, Index parameters);

 private:
  struct Sums {
    std::vector<double> products;  // Σ g s
    std::vector<double> squares;   // Σ s²
  };

  Sums earlier_;
  Sums latest_;
  std::vector<Buffer<float>> estimates_;
  std::vector<Buffer<float>> score_sums_;
  Buffer<float> gradient_;
};

}  // namespace policysearch
