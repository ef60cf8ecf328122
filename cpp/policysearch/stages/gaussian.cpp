#include "policysearch/stages/gaussian.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/base/small_matrix.hpp"
#include "policysearch/base/statistics.hpp"

namespace policysearch {

Belief Belief::marginal(Chosen chosen) const {
  Belief part(std::ssize(chosen));
  for (Index i = 0; i < part.size(); ++i) {
    part.mean[i] = mean[chosen[i]];
    for (Index j = 0; j < part.size(); ++j)
      part.covariance(i, j) = covariance(chosen[i], chosen[j]);
  }
  return part;
}

Belief checked_belief(std::span<const double> mean, Rows<const double> covariance, Index size) {
  if (std::ssize(mean) != size || covariance.rows != size || covariance.columns != size) {
    fail("The mean must have ", size, " numbers and the covariance shape (", size, ", ", size,
         "), but they have ", mean.size(), " and (", covariance.rows, ", ", covariance.columns,
         ").");
  }
  if (!all_finite(mean) || !all_finite(covariance.flat()))
    fail("The mean and the covariance must be finite, but hold NaN or infinity.");
  Belief gaussian(size);
  Table<double> square(size, padded(size));
  bool symmetric = true;
  for (Index i = 0; i < size; ++i) {
    gaussian.mean[i] = mean[i];
    for (Index j = 0; j < size; ++j) {
      gaussian.covariance(i, j) = square[i][j] = (covariance[i][j] + covariance[j][i]) / 2;
      symmetric &= std::abs(covariance[i][j] - square[i][j]) <=
                   1e-6 * std::sqrt(covariance[i][i] * covariance[j][j]);
    }
  }
  if (!symmetric || make_convex(square.view()))
    fail("The covariance must be symmetric, with no negative eigenvalue.");
  return gaussian;
}

VarMatrix cross_covariance(const Belief& input, const Response& response) {
  VarMatrix cross(input.size(), response.output.size());
  for (Index i = 0; i < input.size(); ++i) {
    for (Index a = 0; a < response.output.size(); ++a) {
      cross(i, a) = sum_of_products(
          input.size(), [&](Index k) { return input.covariance(i, k); },
          [&](Index k) { return response.gain(k, a); });
    }
  }
  return cross;
}

void fill_linear_covariance(const Belief& input, Response& response) {
  const VarMatrix cross = cross_covariance(input, response);
  for (Index a = 0; a < response.output.size(); ++a) {
    for (Index b = 0; b <= a; ++b) {
      response.output.covariance.set_both(a, b,
                                          sum_of_products(
                                              input.size(), [&](Index k) { return cross(k, a); },
                                              [&](Index k) { return response.gain(k, b); }));
    }
  }
}

VarMatrix lower_root(const VarMatrix& covariance, Index size) {
  VarMatrix root(size, size);
  for (Index j = 0; j < size; ++j) {
    const auto unexplained = [&](Index i) {
      return covariance(i, j) -
             sum_of_products(
                 j, [&](Index k) { return root(i, k); }, [&](Index k) { return root(j, k); });
    };
    const double least = 1e-12 * std::abs(covariance(j, j).value) + 1e-100;
    const Var pivot = unexplained(j);
    root(j, j) = sqrt(pivot.value < least ? least : pivot);
    // What is left of a variance that is not there is rounding, and so is an entry that would
    // explain more than all of another.
    for (Index i = j + 1; i < size && !(pivot.value < least); ++i) {
      const Var entry = unexplained(i) / root(j, j);
      if (!(entry.value * entry.value > 2 * covariance(i, i).value)) root(i, j) = entry;
    }
  }
  return root;
}

}  // namespace policysearch
