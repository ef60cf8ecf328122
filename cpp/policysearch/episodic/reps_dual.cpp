#include "policysearch/episodic/reps_dual.hpp"

#include <cmath>

#include "policysearch/base/buffer.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/episodic/weights.hpp"

namespace policysearch {
namespace {

// The weights at one temperature 1 / β, with u = β v fitted by Newton's method.
class Weighing {
 public:
  Weighing(std::span<const double> scores, Rows<const double> features, ThreadPool& pool)
      : scores_(scores),
        features_(features),
        pool_(pool),
        v_(features.columns),
        advantages_(scores.size()) {
    if (features.columns > 0) v_ = ridge_regression(features, scores, kRidge, pool);
  }

  std::vector<double> at(double beta) {
    if (features_.columns == 0) return softmax(scores_, beta);
    const Index size = features_.columns;
    std::vector<double> weights;
    double value = evaluate(v_, beta, weights);
    for (int iteration = 0; iteration < 20; ++iteration) {
      // The gradient is the shift of the features' mean, and the Hessian is their covariance.
      const std::vector<double> shift = weighted_sum(features_, weights, pool_);
      if (dot(shift, shift) < 1e-8) break;
      Table<double> hessian(size, size);
      add_lower_scatter(0, features_, weights, hessian.view(), pool_);
      for (Index i = 0; i < size; ++i) {
        for (Index j = 0; j <= i; ++j)
          hessian[j][i] = hessian[i][j] += (i == j ? kRidge : 0) - shift[i] * shift[j];
      }
      std::vector<double> step = shift;
      solve_in_place(hessian.view(), step, pool_);
      if (!improve(step, beta, value, weights)) break;
    }
    return weights;
  }

 private:
  static constexpr double kRidge = 1e-6;

  bool improve(std::span<const double> step, double beta, double& value,
               std::vector<double>& weights) {
    std::vector<double> v(v_.size());
    std::vector<double> trial;
    for (int halving = 0; halving < 20; ++halving) {
      for (std::size_t i = 0; i < v.size(); ++i)
        v[i] = v_[i] + std::ldexp(step[i], -halving) / beta;
      if (const double lower = evaluate(v, beta, trial); lower < value) {
        v_ = std::move(v);
        value = lower;
        weights = std::move(trial);
        return true;
      }
    }
    return false;
  }

  // log Σ exp(β (R - vᵀφ))
  double evaluate(std::span<const double> v, double beta, std::vector<double>& weights) {
    for (Index i = 0; i < features_.rows; ++i)
      advantages_[i] = scores_[i] - dot(v, features_.slice({i, i + 1}).flat());
    weights = softmax(advantages_, beta);
    return beta * std::ranges::max(advantages_) - std::log(std::ranges::max(weights));
  }

  std::span<const double> scores_;
  Rows<const double> features_;
  ThreadPool& pool_;
  std::vector<double> v_;
  std::vector<double> advantages_;
};

}  // namespace

// ∂g/∂η = ε - KL, and the divergence rises with log β. Secant steps on its log, within a bracket,
// find the root, and the answer is the latest point on the safe side.
DualSolution solve_dual(std::span<const double> scores, Rows<const double> features,
                        double kl_bound, ThreadPool& pool) {
  Weighing weighing(scores, features, pool);
  DualSolution safe{softmax(scores, 0), 0};
  const double aim = std::log(kl_bound) - 1e-7;
  double low = -30;
  // Far beyond any difference between scores, or with features beyond their rounding errors.
  double high = features.columns > 0 ? 25 : 690;
  double x = 1;
  double previous_x = x - 1;
  double previous_gap = -HUGE_VAL;
  for (int iteration = 0; iteration < 80 && high - low > 1e-9; ++iteration) {
    poll_interrupt();
    std::vector<double> weights = weighing.at(std::exp(x));
    const double divergence = divergence_from_uniform(weights);
    const double gap = std::log(std::max(divergence, 1e-300)) - aim;
    const bool within = divergence <= kl_bound;
    if (within) safe = {std::move(weights), divergence};
    if (within && gap > -1e-6) break;
    (within ? low : high) = x;
    // At first the slope is taken as 2, since small divergences grow as β².
    const double slope = iteration == 0 ? 2 : (gap - previous_gap) / (x - previous_x);
    previous_x = x;
    previous_gap = gap;
    x -= gap / slope;
    if (!(x > low && x < high) || iteration % 8 == 7) x = (low + high) / 2;
  }
  return safe;
}

}  // namespace policysearch
