// The Fisher matrix of a policy: the mean over observations of E[∇ log π ∇ log πᵀ], exact over
// actions. Observations come as the inputs that Approximator::normalize makes of them.
#pragma once

#include "policysearch/estimate/gradient_sum.hpp"
#include "policysearch/policy/policy.hpp"

namespace policysearch {

inline constexpr Index kMaxDenseFisher = 10'000;

// Throws unless the dense matrix for this many parameters is within the limit, and fits.
void require_dense_fisher(Index parameters, std::string_view remedy);

void fisher_matrix(const Policy& policy, Rows<const float> inputs, Rows<double> matrix,
                   ThreadPool& pool);

// The matrix times a vector, without forming it. It keeps its memory from call to call.
class FisherProduct {
 public:
  void compute(const Policy& policy, Rows<const float> inputs, std::span<const double> vector,
               std::span<double> product, ThreadPool& pool);

 private:
  Buffer<float> direction_;
  RowOrder order_;
  GradientSum sum_;
};

}  // namespace policysearch
