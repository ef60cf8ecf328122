#include "policysearch/episodic/search_distribution.hpp"

#include <cmath>

#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/base/statistics.hpp"

namespace policysearch {

SearchDistribution::SearchDistribution(std::vector<double> mean, std::span<const double> spread,
                                       Form form)
    : mean(std::move(mean)), factor_(form, size(), 0) {
  for (Index i = 0; i < size(); ++i) factor_.diagonal(i) = spread[i];
}

void SearchDistribution::stretch(Rows<const double> z, Rows<double> offsets,
                                 ThreadPool& pool) const {
  if (form() == Form::kFull) return multiply_by_lower(scale, factor_.values(), z, offsets, pool);
  const double* factors = factor_.values().data;
  for (Index row = 0; row < z.rows; ++row) {
    std::transform(factors, factors + z.columns, z[row], offsets[row],
                   [all = scale](double factor, double value) { return all * factor * value; });
  }
}

void SearchDistribution::whiten(Rows<double> points, ThreadPool& pool) const {
  const bool full = form() == Form::kFull;
  for (Index row = 0; row < points.rows; ++row) {
    for (Index i = 0; i < size(); ++i) {
      points[row][i] = (points[row][i] - mean[i]) / (scale * (full ? 1 : factor_.values().data[i]));
    }
  }
  if (full) divide_by_lower(factor_.values(), points, pool);
}

double SearchDistribution::log_volume() const {
  double total = 0;
  for (Index i = 0; i < size(); ++i) total += std::log(scale * factor_.diagonal(i));
  return total;
}

void SearchDistribution::shift(std::span<const double> z, ThreadPool& pool) {
  std::vector<double> offset(size());
  stretch({z.data(), 1, size()}, {offset.data(), 1, size()}, pool);
  std::ranges::transform(mean, offset, mean.begin(), std::plus());
}

void SearchDistribution::reshape(Shape covariance, ThreadPool& pool) {
  if (!covariance.factorize(pool)) return;
  if (form() == Form::kFull)
    return multiply_lower_factors(factor_.values(), covariance.values(), pool);
  for (Index i = 0; i < size(); ++i) factor_.diagonal(i) *= covariance.diagonal(i);
}

bool SearchDistribution::set_shape(Shape covariance, ThreadPool& pool) {
  if (!covariance.factorize(pool)) return false;
  factor_ = std::move(covariance);
  return true;
}

void SearchDistribution::fit(Rows<double> z, std::span<const double> weights, ThreadPool& pool) {
  const std::vector<double> centre = weighted_sum(z, weights, pool);
  // Scatter about the samples' own mean falls short by the weight that each has in that mean.
  const double unbiased = 1 / std::sqrt(std::max(1 - dot(weights, weights), 0.1));
  for (Index row = 0; row < z.rows; ++row) {
    for (Index i = 0; i < size(); ++i) z[row][i] = unbiased * (z[row][i] - centre[i]);
  }
  shift(centre, pool);
  fit_covariance(z, weights, pool);
}

void SearchDistribution::fit_covariance(Rows<const double> z, std::span<const double> weights,
                                        ThreadPool& pool) {
  // The old covariance counts as this many samples. With fewer, chance alone would shrink it.
  const double prior = form() == Form::kFull ? 10 + 2 * static_cast<double>(size()) : 10;
  const double kept = prior / (prior + 1 / dot(weights, weights));
  std::vector<double> shares(weights.begin(), weights.end());
  for (double& share : shares) share *= 1 - kept;
  Shape covariance(form(), size());
  covariance.add_scatter(kept, z, shares, pool);
  reshape(std::move(covariance), pool);
}

// In z the Fisher matrix is the identity for the mean, and the exponential map keeps the covariance
// positive definite (Glasmachers et al. 2010).
void SearchDistribution::natural_step(Rows<const double> z, std::span<const double> utilities,
                                      double mean_rate, double shape_rate, ThreadPool& pool) {
  std::vector<double> weights(utilities.begin(), utilities.end());
  for (double& weight : weights) weight *= mean_rate;
  shift(weighted_sum(z, weights, pool), pool);
  std::ranges::transform(utilities, weights.begin(),
                         [&](double utility) { return shape_rate * utility; });
  Shape covariance(form(), size());
  covariance.add_scatter(0, z, weights, pool);
  covariance.exponentiate(pool);
  reshape(std::move(covariance), pool);
}

void SearchDistribution::keep_spread(std::span<const double> spread, double share) {
  constexpr double kLeastIndependence = 1e-6;
  constexpr double kResolution = 1e-15;
  for (Index i = 0; i < size(); ++i) {
    double least = std::max(share * spread[i], kResolution * std::abs(mean[i])) / scale;
    if (form() == Form::kFull) {
      const std::span<const double> shared(factor_.values()[i], i);
      least = std::max(least, kLeastIndependence * std::sqrt(dot(shared, shared)));
    }
    factor_.diagonal(i) = std::max(factor_.diagonal(i), least);
  }
}

std::vector<double> SearchDistribution::spread() const {
  std::vector<double> spread(size());
  for (Index i = 0; i < size(); ++i) {
    const std::span<const double> row(factor_.values()[form() == Form::kFull ? i : 0], i + 1);
    spread[i] = scale * (form() == Form::kFull ? std::sqrt(dot(row, row)) : row.back());
  }
  return spread;
}

void SearchDistribution::covariance(Rows<double> matrix, ThreadPool& pool) const {
  if (form() == Form::kFull)
    return multiply_by_lower(scale * scale, factor_.values(), factor_.values(), matrix, pool);
  std::ranges::fill(matrix.flat(), 0);
  for (Index i = 0; i < size(); ++i) matrix[i][i] = std::pow(scale * factor_.diagonal(i), 2);
}

void SearchDistribution::persist(const Archive& archive) {
  archive.fixed("mean", mean);
  archive.value("scale", scale);
  archive.fixed("factor", factor_.values().flat());
}

}  // namespace policysearch
