// A Gaussian over parameters: x = mean + scale · L z, for standard normal z and triangular L. Rules
// work on the z, where the current distribution is the unit ball whatever its real shape. A change
// found there is multiplied into L, so the covariance cannot lose its rank.
#pragma once

#include "policysearch/episodic/shape.hpp"

namespace policysearch {

class SearchDistribution {
 public:
  SearchDistribution(std::vector<double> mean, std::span<const double> spread, Form form);

  Index size() const { return std::ssize(mean); }
  Form form() const { return factor_.form(); }

  // Each row z becomes scale · L z in `offsets`.
  void stretch(Rows<const double> z, Rows<double> offsets, ThreadPool& pool) const;
  // Each row x becomes its z.
  void whiten(Rows<double> points, ThreadPool& pool) const;
  // log det(scale · L)
  double log_volume() const;

  // To the distribution in which z has this mean; and this covariance, if it is positive definite.
  void shift(std::span<const double> z, ThreadPool& pool);
  void reshape(Shape covariance, ThreadPool& pool);
  // To this covariance over scale², in the parameters' own coordinates.
  bool set_shape(Shape covariance, ThreadPool& pool);

  // The weighted maximum-likelihood fit, for weights that sum to 1. Few samples would give a
  // covariance of low rank, so it is blended with the old one. This changes `z`.
  void fit(Rows<double> z, std::span<const double> weights, ThreadPool& pool);
  // The same blend, for the scatter of `z` as it is.
  void fit_covariance(Rows<const double> z, std::span<const double> weights, ThreadPool& pool);
  // A step along the natural gradient of Σᵢ uᵢ log p(zᵢ), for utilities that sum to 0.
  void natural_step(Rows<const double> z, std::span<const double> utilities, double mean_rate,
                    double shape_rate, ThreadPool& pool);

  // Keeps each parameter's spread, given the others before it, above these and above rounding.
  void keep_spread(std::span<const double> spread, double share);

  std::vector<double> spread() const;
  void covariance(Rows<double> matrix, ThreadPool& pool) const;
  void persist(const Archive& archive);

  std::vector<double> mean;
  double scale = 1;

 private:
  Shape factor_;
};

}  // namespace policysearch
