// The dual problem of relative entropy policy search. With features φ of the context,
//   g(η, v) = η ε + vᵀ φ̄ + η log mean exp((R - vᵀφ) / η).
// At its minimum the weights exp((R - vᵀφ) / η) have the KL divergence ε from uniform ones, and
// leave the mean of the features as it was.
#pragma once

#include <vector>

#include "policysearch/base/thread_pool.hpp"
#include "policysearch/base/view.hpp"

namespace policysearch {

struct DualSolution {
  std::vector<double> weights;  // they sum to 1
  double divergence;            // never above the bound
};

// `features` has a row for each score, with columns of mean zero; there may be no columns.
DualSolution solve_dual(std::span<const double> scores, Rows<const double> features,
                        double kl_bound, ThreadPool& pool);

}  // namespace policysearch
