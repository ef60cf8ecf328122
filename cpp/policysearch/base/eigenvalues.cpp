// A file of its own, since this solver takes as long to compile as all the rest of the algebra.
#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/base/simd.hpp"
// After simd.hpp, which sets Eigen up.
#include <Eigen/Eigenvalues>

namespace policysearch {

std::vector<double> diagonalize(Rows<double> matrix) {
  // Eigen's columns are our rows.
  Eigen::Map<Eigen::MatrixXd> view(matrix.data, matrix.rows, matrix.rows);
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(view);
  view = solver.eigenvectors();
  return {solver.eigenvalues().begin(), solver.eigenvalues().end()};
}

}  // namespace policysearch
