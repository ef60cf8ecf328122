#include "policysearch/episodic/weights.hpp"

#include <cmath>
#include <numeric>

#include "policysearch/base/statistics.hpp"

namespace policysearch {
namespace {

void normalize(std::vector<double>& weights) {
  for (const double total = std::reduce(weights.begin(), weights.end()); double& weight : weights)
    weight /= total;
}

}  // namespace

std::vector<double> relative_scores(std::span<const double> returns) {
  double best = -HUGE_VAL;
  double worst = HUGE_VAL;
  bool any_failed = false;
  for (const double value : returns) {
    best = std::max(best, value);
    if (value > -HUGE_VAL) worst = std::min(worst, value);
    any_failed = any_failed || value == -HUGE_VAL;
  }
  if (best == -HUGE_VAL || (best == worst && !any_failed)) return {};
  // Halves cannot overflow.
  const double range = best / 2 - worst / 2;
  const double lowest = any_failed ? 0.9 : 1;
  std::vector<double> scores(returns.size());
  std::ranges::transform(returns, scores.begin(), [&](double value) {
    if (value == -HUGE_VAL) return -1.0;
    return range > 0 ? lowest * ((value / 2 - best / 2) / range) : (value == best ? 0 : -lowest);
  });
  return scores;
}

void limit_outliers(std::span<double> scores) {
  std::vector<double> sorted(scores.begin(), scores.end());
  const auto median = sorted.begin() + std::ssize(sorted) / 2;
  std::ranges::nth_element(sorted, median, std::greater());
  const double floor = 10 * *median;
  if (floor == 0 || floor <= -1) return;
  for (double& score : scores) score = std::max(score, floor) / -floor;
}

std::vector<Index> ranking(std::span<const double> scores) {
  std::vector<Index> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](Index a, Index b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  });
  return order;
}

std::vector<double> by_rank(std::span<const double> scores, std::span<const double> rank_weights) {
  const std::vector<Index> order = ranking(scores);
  std::vector<double> weights(scores.size());
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    double total = 0;
    for (; end < order.size() && scores[order[end]] == scores[order[first]]; ++end)
      total += rank_weights[end];
    for (std::size_t rank = first; rank < end; ++rank)
      weights[order[rank]] = total / static_cast<double>(end - first);
  }
  return weights;
}

std::vector<double> softmax(std::span<const double> scores, double beta) {
  const double best = std::ranges::max(scores);
  std::vector<double> weights(scores.size());
  std::ranges::transform(scores, weights.begin(), [&](double score) {
    const double exponent = beta * (score - best);
    return exponent > -200 ? std::exp(exponent) : 0;  // subnormal numbers are slow
  });
  normalize(weights);
  return weights;
}

double divergence_from_uniform(std::span<const double> weights) {
  double total = 0;
  for (const double weight : weights) {
    if (weight > 0) total += weight * std::log(weight * static_cast<double>(weights.size()));
  }
  return total;
}

void RewardTransformation::declare(OptionTable& table) {
  table.add_choice("transformation", &kind, {"exponential", "linear", "elite"},
                   "A sample's weight: exp(beta R / the spread of R), R less the worst R, or equal "
                   "for the best ones.");
  table.add("beta", &beta, kPositive, "How strongly the exponential favours higher returns.");
  table.add("elite_fraction", &elite_fraction, {0, 1, true},
            "The share of samples that are the best ones.");
}

std::vector<double> RewardTransformation::weights(std::vector<double> scores) const {
  if (kind == "elite") {
    std::vector<double> shares(scores.size());
    const double count = std::ceil(elite_fraction * static_cast<double>(scores.size()));
    std::fill_n(shares.begin(), static_cast<Index>(count), 1 / count);
    return by_rank(scores, shares);
  }
  limit_outliers(scores);
  if (kind == "exponential") {
    standardize(scores);
    return softmax(scores, beta);
  }
  for (double& score : scores) score += 1;
  normalize(scores);
  return scores;
}

}  // namespace policysearch
