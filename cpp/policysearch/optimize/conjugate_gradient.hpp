// Conjugate gradients (Hestenes and Stiefel 1952), for matrices that are known only by products.
#pragma once

#include <vector>

#include "policysearch/base/view.hpp"

namespace policysearch {

// Writes the matrix times its first argument into its second.
using LinearMap = FunctionRef<void(std::span<const double>, std::span<double>)>;

// Approaches the x of (A + damping I) x = b from zero. A must be positive semi-definite.
std::vector<double> conjugate_gradient(LinearMap a, double damping, std::span<const double> b,
                                       Index iterations);

}  // namespace policysearch
