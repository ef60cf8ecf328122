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

// The same with no ridge, by Householder QR. A must have full column rank.
std::vector<double> least_squares(Rows<const double> a, std::span<const double> b,
                                  ThreadPool& pool);

// Overwrites a symmetric matrix, given by its lower triangle, with the L of L Lᵀ. False if it is
// not positive definite.
bool cholesky(Rows<double> matrix, ThreadPool& pool);
// For such an L, each row r gives the row scale · L r of `products`; or becomes L⁻¹ r.
void multiply_by_lower(double scale, Rows<const double> lower, Rows<const double> rows,
                       Rows<double> products, ThreadPool& pool);
void divide_by_lower(Rows<const double> lower, Rows<double> rows, ThreadPool& pool);
// lower ← lower · other
void multiply_lower_factors(Rows<double> lower, Rows<const double> other, ThreadPool& pool);
// right ← (L Lᵀ)⁻¹ right
void solve_factored(Rows<const double> lower, Rows<double> right);

// The lower triangle of `matrix` ← keep · matrix + Σᵢ wᵢ rᵢ rᵢᵀ. The rest means nothing.
void add_lower_scatter(double keep, Rows<const double> rows, std::span<const double> weights,
                       Rows<double> matrix, ThreadPool& pool);
// Σᵢ wᵢ rᵢ
std::vector<double> weighted_sum(Rows<const double> rows, std::span<const double> weights,
                                 ThreadPool& pool);
double dot(std::span<const double> a, std::span<const double> b);

}  // namespace policysearch
