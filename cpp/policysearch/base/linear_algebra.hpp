// Dense linear algebra in double precision. Eigen's decompositions are compiled here, once.
#pragma once

#include <vector>

#include "policysearch/base/thread_pool.hpp"
#include "policysearch/base/view.hpp"

namespace policysearch {

// Overwrites `right` with the x of `matrix` x = `right`, and spoils `matrix`. There is no pivoting,
// so the matrix must be positive definite or diagonally dominant.
void solve_in_place(Rows<double> matrix, std::span<double> right, ThreadPool& pool);

// The x that minimises |A x - b|² + ridge |x|², through the smaller of the two Gram matrices. The
// ridge is a share of the mean squared length of A's rows, and must be positive.
std::vector<double> ridge_regression(Rows<const double> a, std::span<const double> b, double ridge,
                                     ThreadPool& pool);

double dot(std::span<const double> a, std::span<const double> b);

}  // namespace policysearch
