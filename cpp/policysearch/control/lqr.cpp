#include "policysearch/control/lqr.hpp"

#include "policysearch/base/simd.hpp"
// After the above, which prepares Eigen.
#include <Eigen/LU>
#include <optional>

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/base/statistics.hpp"

namespace policysearch {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
constexpr int kDoublings = 48;
constexpr const char* kMakeDefinite =
    ", so no control is best. Make R positive definite, and Q semidefinite.";

// Functions, not expressions, so that Eigen's kernels are compiled once.
Matrix read(Rows<const double> rows, Index columns) {
  return Eigen::Map<const Matrix>(rows.data, rows.rows, rows.columns).leftCols(columns);
}
Matrix times(const Matrix& a, const Matrix& b) { return a * b; }
Matrix sandwich(const Matrix& outer, const Matrix& inner) {
  return times(outer.transpose(), times(inner, outer));
}
Matrix divide(const Matrix& a, const Matrix& b) { return a.partialPivLu().solve(b); }
double largest(const Matrix& matrix) { return matrix.cwiseAbs().maxCoeff<Eigen::PropagateNaN>(); }

Table<double> as_row(const Matrix& matrix) {
  Table<double> row(1, matrix.size());
  std::copy_n(matrix.data(), matrix.size(), row[0]);
  return row;
}

// The solution of P = Q + A'P (I + G P)⁻¹ A, by structure-preserving doubling (Chu, Fan, Lin and
// Wang 2004). With no G it is Σ (Aᵏ)' Q Aᵏ. Empty unless the loop that it closes is stable.
std::optional<Matrix> by_doubling(Matrix a, Matrix q, Matrix g = {}) {
  for (int doubling = 0; doubling < kDoublings && largest(a) < 1e100; ++doubling) {
    poll_interrupt();
    if (largest(a) < 1e-20) return q;
    Matrix shrunk = a;
    if (g.size() > 0) {
      const Matrix w = Matrix::Identity(a.rows(), a.rows()) + times(g, q);
      shrunk = divide(w, a);
      g += sandwich(a.transpose(), divide(w, g));
    }
    q += times(a.transpose(), times(q, shrunk));
    a = times(a, shrunk);
  }
  return std::nullopt;
}

// A gain that is stable, if any is: the best for positive weights like those given.
std::optional<Matrix> stabilising_gain(const Matrix& f, const Matrix& l) {
  const Index n = f.rows();
  const Index m = f.cols() - n;
  Matrix weights = Matrix::Zero(n + m, n + m);
  for (const Range part : {Range{0, n}, Range{n, n + m}}) {
    const double scale = largest(l.block(part.begin, part.begin, part.size(), part.size()));
    for (Index i = part.begin; i < part.end; ++i)
      weights(i, i) = std::abs(l(i, i)) + (scale > 0 ? 1e-6 * scale : 1);
  }
  const Matrix b = f.rightCols(m);
  const Matrix r = weights.bottomRightCorner(m, m);
  const auto p =
      by_doubling(f.leftCols(n), weights.topLeftCorner(n, n), times(b, divide(r, b.transpose())));
  if (!p) return std::nullopt;
  return divide(r + sandwich(b, *p), times(b.transpose(), times(*p, f.leftCols(n))));
}

}  // namespace

Regulator finite_lqr(const Expansion& problem) {
  const auto [n, m] = problem.dimensions();
  const Index horizon = problem.horizon();
  Feedback feedback(problem.dimensions(), horizon);
  Regulator result{Table<double>(horizon, m * n), Table<double>(horizon, m),
                   Table<double>(horizon + 1, n * n), Table<double>(horizon + 1, n)};
  Table<double> values((horizon + 1) * (n + 1), n);
  const Index failed_at =
      Riccati(problem.dimensions(), {}).sweep(problem, {}, 0, feedback, values.view()).failed_at;
  for (Index t = 0; t <= horizon; ++t) {
    copy_row(values[t * (n + 1)], n * n, result.cost_to_go[t]);
    copy_row(values[t * (n + 1) + n], n, result.slope[t]);
  }
  if (!all_finite(result.cost_to_go.flat())) {
    fail(
        "The cost to go overflows, because (A, B) cannot be stabilised. Shorten the horizon, or "
        "let B act on every unstable mode.");
  }
  if (failed_at >= 0) {
    fail("R + B'PB is not positive definite at step ", failed_at, kMakeDefinite);
  }
  for (Index row = 0; row < horizon * m; ++row) {
    for (Index i = 0; i < n; ++i) result.gain[0][row * n + i] = -feedback.gains[row][i];
    result.feedforward[0][row] = feedback.gains[row][n];
  }
  return result;
}

// Policy iteration (Hewer 1971), which unlike doubling takes a singular Q or R, and a cross term.
Regulator infinite_lqr(const Expansion& problem, ThreadPool& pool) {
  const auto [n, m] = problem.dimensions();
  const Matrix f = read(problem.jacobians.slice(problem.jacobian_rows(0)), n + m);
  const Matrix l = read(problem.hessians.slice(problem.hessian_rows(0)), n + m);
  Matrix loop = Matrix::Identity(n + m, n);  // [x u] = loop · x
  Matrix p;
  Matrix q_uu;
  bool settled = false;
  std::optional<Matrix> gain = stabilising_gain(f, l);
  double change = HUGE_VAL;
  for (int iteration = 0; gain && !settled && iteration < 200; ++iteration) {
    loop.bottomRows(m) = -*gain;
    const std::optional<Matrix> value = by_doubling(times(f, loop), sandwich(loop, l));
    // A mode on the unit circle that costs nothing is left ever closer to it.
    if (!value) {
      settled = iteration > 20;
      break;
    }
    const double earlier = std::exchange(change, iteration > 0 ? largest(*value - p) : HUGE_VAL);
    settled = change <= 1e-14 * largest(*value) ||
              (change >= earlier && change <= 1e-6 * largest(*value));
    p = 0.5 * (*value + value->transpose());
    const Matrix q = l + sandwich(f, p);
    Matrix factor = q_uu = q.bottomRightCorner(m, m);
    if (!cholesky({factor.data(), m, m}, pool))
      fail("R + B'PB is not positive definite", kMakeDefinite);
    gain = divide(q_uu, q.bottomLeftCorner(m, n));
  }
  if (!settled) {
    fail(
        "(A, B) cannot be stabilised: no gain brings every mode inside the unit circle. Let B act "
        "on "
        "each mode that does not decay, or give a horizon.");
  }

  // V_x = loop' Q_z, where Q_z = l_z + F'(P c + V_x).
  const Matrix drift = problem.offsets.rows() > 0
                           ? times(p, read(problem.offsets.slice({0, 1}), n).transpose())
                           : Matrix::Zero(n, 1);
  const Matrix pull =
      read(problem.gradients.slice({0, 1}), n + m).transpose() + times(f.transpose(), drift);
  const Matrix slope =
      divide(Matrix::Identity(n, n) - times(f, loop).transpose(), times(loop.transpose(), pull));
  const Matrix q_z = pull + times(f.transpose(), slope);
  return {as_row(gain.value()), as_row(-divide(q_uu, q_z.bottomRows(m))), as_row(p), as_row(slope)};
}

}  // namespace policysearch
