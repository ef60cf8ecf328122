#include "policysearch/base/linear_algebra.hpp"

#include <cmath>

#include "policysearch/base/buffer.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/simd.hpp"

namespace policysearch {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using MatrixView = Eigen::Map<Matrix>;
using ConstMatrixView = Eigen::Map<const Matrix>;
using Strided = Eigen::Map<Matrix, 0, Eigen::OuterStride<>>;
using ConstStrided = Eigen::Map<const Matrix, 0, Eigen::OuterStride<>>;
using VectorView = Eigen::Map<Eigen::VectorXd>;
using ConstVectorView = Eigen::Map<const Eigen::VectorXd>;

// Work is shared between threads, and can be interrupted, in blocks of this size.
constexpr Index kBlock = 64;

// Every block has this one type, so that Eigen's kernels are compiled as few times as can be.
Strided block(Rows<double> matrix, Range rows, Range columns) {
  return {matrix[rows.begin] + columns.begin, rows.size(), columns.size(),
          Eigen::OuterStride<>(matrix.columns)};
}

ConstStrided block(Rows<const double> matrix, Range rows, Range columns) {
  return {matrix[rows.begin] + columns.begin, rows.size(), columns.size(),
          Eigen::OuterStride<>(matrix.columns)};
}

// For the rows of a triangle, the longest first. Where the work is too little to share, all at
// once.
void for_each_band(Index size, Index depth, ThreadPool& pool, FunctionRef<void(Range)> visit) {
  if (size * size * depth < 100'000) return visit({0, size});
  const Index height = std::clamp<Index>(round_up(size / 4, 8), 8, kBlock);
  const Index bands = ceil_div(size, height);
  pool.run(bands, [&](Index task) { visit(Range{0, size}.piece(bands - 1 - task, height)); });
}

// Rows ← rows · L⁻ᵀ, for the square of `lower` that `columns` span.
void divide_block(Rows<const double> lower, Range columns, const Strided& rows) {
  block(lower, columns, columns)
      .transpose()
      .triangularView<Eigen::Upper>()
      .solveInPlace<Eigen::OnTheRight>(rows);
}

bool factorize_square(Rows<double> a, Range square) {
  for (Index i = square.begin; i < square.end; ++i) {
    for (Index j = square.begin; j <= i; ++j) {
      double rest = a[i][j];
      for (Index k = square.begin; k < j; ++k) rest -= a[i][k] * a[j][k];
      if (j == i && !(rest > 0 && rest < HUGE_VAL)) return false;
      a[i][j] = j < i ? rest / a[j][j] : std::sqrt(rest);
    }
    std::fill(a[i] + i + 1, a[i] + a.columns, 0);
  }
  return true;
}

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
  for (Index index = 0; index * kBlock < size; ++index) {
    poll_interrupt();
    const Range pivots = Range{0, size}.piece(index, kBlock);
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
  ridge *= dot(a.flat(), a.flat()) / static_cast<double>(a.rows);
  const bool dual = a.rows < a.columns;
  const Index size = std::min(a.rows, a.columns);
  Table<double> gram(size, size);
  if (dual) {
    for_each_band(size, a.columns, pool, [&](Range band) {
      const Range all{0, a.columns};
      block(gram.view(), band, {0, band.end}).noalias() =
          block(a, band, all) * block(a, {0, band.end}, all).transpose();
    });
  } else {
    add_lower_scatter(0, a, std::vector<double>(a.rows, 1), gram.view(), pool);
  }
  for (Index i = 0; i < size; ++i) gram[i][i] += ridge;
  if (!cholesky(gram.view(), pool)) return std::vector<double>(a.columns);
  std::vector<double> x = dual ? std::vector(b.begin(), b.end()) : weighted_sum(a, b, pool);
  solve_factored(gram.view(), {x.data(), size, 1});
  return dual ? weighted_sum(a, x, pool) : x;
}

std::vector<double> least_squares(Rows<const double> a, std::span<const double> b,
                                  ThreadPool& pool) {
  // A column to a row, with b as the last, so that reflections work along memory.
  Table<double> columns(a.columns + 1, a.rows);
  MatrixView m(columns[0], a.columns + 1, a.rows);
  m.topRows(a.columns) = ConstMatrixView(a.data, a.rows, a.columns).transpose();
  std::ranges::copy(b, columns[a.columns]);
  std::vector<double> x(a.columns);  // at first the diagonal of R
  for (Index k = 0; k < a.columns; ++k) {
    auto mirror = m.row(k).tail(a.rows - k);
    x[k] = std::copysign(mirror.norm(), -mirror[0]);
    mirror[0] -= x[k];
    const double scale = 2 / mirror.squaredNorm();
    pool.run_pieces(a.columns - k, ceil_div(32768, a.rows), [&](Range later) {
      for (Index j = k + 1 + later.begin; j < k + 1 + later.end; ++j) {
        auto column = m.row(j).tail(a.rows - k);
        column -= scale * column.dot(mirror) * mirror;
      }
    });
  }
  for (Index k = a.columns - 1; k >= 0; --k) {
    x[k] = m(a.columns, k) / x[k];
    m.row(a.columns).head(k) -= x[k] * m.row(k).head(k);
  }
  return x;
}

bool cholesky(Rows<double> matrix, ThreadPool& pool) {
  constexpr Index kWidth = 32;
  const Index size = matrix.rows;
  const Rows<const double> known = matrix;
  for (Index index = 0; index * kWidth < size; ++index) {
    const Range columns = Range{0, size}.piece(index, kWidth);
    const Range before{0, columns.begin};
    const auto subtract_known = [&](Range rows) {
      if (index == 0) return;
      block(matrix, rows, columns).noalias() -=
          block(known, rows, before) * block(known, columns, before).transpose();
    };
    subtract_known(columns);
    if (!factorize_square(matrix, columns)) return false;
    pool.run_pieces(size - columns.end, kBlock, [&](Range piece) {
      const Range rows{columns.end + piece.begin, columns.end + piece.end};
      subtract_known(rows);
      divide_block(known, columns, block(matrix, rows, columns));
    });
  }
  return true;
}

void multiply_by_lower(double scale, Rows<const double> lower, Rows<const double> rows,
                       Rows<double> products, ThreadPool& pool) {
  const Range all{0, rows.rows};
  for_each_band(lower.rows, rows.rows, pool, [&](Range band) {
    const Range used{0, band.end};
    block(products, all, band).noalias() =
        scale * block(rows, all, used) * block(lower, band, used).transpose();
  });
}

void divide_by_lower(Rows<const double> lower, Rows<double> rows, ThreadPool& pool) {
  const Range all{0, lower.rows};
  pool.run_pieces(rows.rows, std::max<Index>(16, 100'000 / (lower.rows * lower.rows)),
                  [&](Range part) { divide_block(lower, all, block(rows, part, all)); });
}

void multiply_lower_factors(Rows<double> lower, Rows<const double> other, ThreadPool& pool) {
  for_each_band(lower.rows, lower.rows, pool, [&](Range band) {
    const Range used{0, band.end};
    const Matrix product = block(Rows<const double>(lower), band, used) * block(other, used, used);
    block(lower, band, used) = product;
  });
}

void solve_factored(Rows<const double> lower, Rows<double> right) {
  MatrixView x(right.data, right.rows, right.columns);
  for (Index i = 0; i < lower.rows; ++i) {
    for (Index k = 0; k < i; ++k) x.row(i) -= lower[i][k] * x.row(k);
    x.row(i) /= lower[i][i];
  }
  for (Index i = lower.rows - 1; i >= 0; --i) {
    x.row(i) /= lower[i][i];
    for (Index k = 0; k < i; ++k) x.row(k) -= lower[i][k] * x.row(i);
  }
}

void add_lower_scatter(double keep, Rows<const double> rows, std::span<const double> weights,
                       Rows<double> matrix, ThreadPool& pool) {
  const Range all{0, rows.rows};
  for_each_band(matrix.rows, rows.rows, pool, [&](Range band) {
    const Range used{0, band.end};
    const Matrix weighted =
        ConstVectorView(weights.data(), rows.rows).asDiagonal() * block(rows, all, band);
    Strided target = block(matrix, band, used);
    target *= keep;
    target.noalias() += weighted.transpose() * block(rows, all, used);
  });
}

std::vector<double> weighted_sum(Rows<const double> rows, std::span<const double> weights,
                                 ThreadPool& pool) {
  std::vector<double> total(rows.columns);
  pool.run_pieces(rows.columns, std::max<Index>(64, 32768 / rows.rows), [&](Range part) {
    for (Index row = 0; row < rows.rows; ++row) {
      const double* values = rows[row];
      const double weight = weights[row];
      for (Index i = part.begin; weight != 0 && i < part.end; ++i) total[i] += weight * values[i];
    }
  });
  return total;
}

double dot(std::span<const double> a, std::span<const double> b) {
  return ConstVectorView(a.data(), std::ssize(a)).dot(ConstVectorView(b.data(), std::ssize(b)));
}

}  // namespace policysearch
