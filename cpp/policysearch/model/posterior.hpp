// The linear algebra of a Gaussian process with the kernel σf² k(x, x'), for one output.
#pragma once

#include "policysearch/model/regressor.hpp"

namespace policysearch {

// With k the kernel's values at the centres, the mean is weights · k and the variance
// σf² (1 - |root k|²).
struct Posterior {
  Buffer<double> weights;
  Table<double> root;  // zero above the diagonal
};

// The log marginal likelihood: see Regressor::Likelihood.
double marginal_likelihood(const Dataset& data, Index output, std::span<const double> logs,
                           std::span<double> gradient, ThreadPool& pool);

// Every example is a centre.
Posterior exact_posterior(const Dataset& data, Index output, const Hyperparameters& given,
                          ThreadPool& pool);

// FITC (Snelson and Ghahramani 2006): all examples count, through a few centres.
Posterior sparse_posterior(const Dataset& data, const Dataset& centres, Index output,
                           const Hyperparameters& given, ThreadPool& pool);
// Up to `most` examples, each the one that those before explain least: a pivoted Cholesky factor.
std::vector<Index> choose_centres(const Dataset& data, const double* precisions, Index most,
                                  ThreadPool& pool);

}  // namespace policysearch
