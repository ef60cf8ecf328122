#include "policysearch/base/linear_algebra.hpp"

#include "policysearch/base/buffer.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/simd.hpp"

namespace policysearch {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using MatrixView = Eigen::Map<Matrix>;
using VectorView = Eigen::Map<Eigen::VectorXd>;
using ConstVectorView = Eigen::Map<const Eigen::VectorXd>;

// Work is shared between threads, and can be interrupted, in blocks of this size.
constexpr Index kBlock = 64;

void eliminate(MatrixView& a, Range pivots, Range rows, Index end) {
  for (Index row = rows.begin; row < rows.end; ++row) {
    for (Index k = pivots.begin; k < std::min(row, pivots.end); ++k) {
      const double factor = a(row, k) /= a(k, k);
      if (factor != 0)
        a.row(row).segment(k + 1, end - k - 1) -= factor * a.row(k).segment(k + 1, end - k - 1);
    }
  }
}

// A = L U, with L's unit diagonal left out.
void factorize(MatrixView& a, ThreadPool& pool) {
  const Index size = a.rows();
  for (Index block = 0; block * kBlock < size; ++block) {
    poll_interrupt();
    const Range pivots = Range{0, size}.piece(block, kBlock);
    const Index rest = size - pivots.end;
    eliminate(a, pivots, pivots, size);
    pool.run_pieces(rest, 2 * kBlock, [&](Range piece) {
      const Range rows{pivots.end + piece.begin, pivots.end + piece.end};
      eliminate(a, pivots, rows, pivots.end);
      const auto factors = a.block(rows.begin, pivots.begin, rows.size(), pivots.size());
      if (factors.isZero(0)) return;  // common, since transitions are sparse
      a.block(rows.begin, pivots.end, rows.size(), rest).noalias() -=
          factors * a.block(pivots.begin, pivots.end, pivots.size(), rest);
    });
  }
}

// Solves (M Mᵀ + ridge I) x = right.
template <class Factor>
void solve_gram(const Factor& m, double ridge, std::span<double> right, ThreadPool& pool) {
  Table<double> table(m.rows(), m.rows());
  MatrixView gram(table[0], m.rows(), m.rows());
  pool.run_pieces(m.rows(), kBlock, [&](Range rows) {
    gram.middleRows(rows.begin, rows.size()).noalias() =
        m.middleRows(rows.begin, rows.size()) * m.transpose();
  });
  gram.diagonal().array() += ridge;
  solve_in_place(table.view(), right, pool);
}

}  // namespace

void solve_in_place(Rows<double> matrix, std::span<double> right, ThreadPool& pool) {
  const Index size = matrix.rows;
  MatrixView a(matrix.data, size, size);
  VectorView x(right.data(), size);
  factorize(a, pool);
  for (Index row = 0; row < size; ++row) x[row] -= a.row(row).head(row).dot(x.head(row));
  for (Index row = size - 1; row >= 0; --row) {
    const Index after = size - 1 - row;
    x[row] = (x[row] - a.row(row).tail(after).dot(x.tail(after))) / a(row, row);
  }
}

std::vector<double> ridge_regression(Rows<const double> a, std::span<const double> b, double ridge,
                                     ThreadPool& pool) {
  const Eigen::Map<const Matrix> design(a.data, a.rows, a.columns);
  std::vector<double> solution(a.columns);
  VectorView x(solution.data(), a.columns);
  ridge *= design.squaredNorm() / static_cast<double>(a.rows);
  if (ridge == 0) return solution;
  std::vector<double> weights(b.begin(), b.end());
  if (a.rows < a.columns) solve_gram(design, ridge, weights, pool);
  for (Index row = 0; row < a.rows; ++row) x += weights[row] * design.row(row);
  if (a.rows >= a.columns) solve_gram(design.transpose(), ridge, solution, pool);
  return solution;
}

double dot(std::span<const double> a, std::span<const double> b) {
  return ConstVectorView(a.data(), std::ssize(a)).dot(ConstVectorView(b.data(), std::ssize(b)));
}

}  // namespace policysearch
