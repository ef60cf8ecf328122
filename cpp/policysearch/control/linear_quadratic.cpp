#include "policysearch/control/linear_quadratic.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/base/statistics.hpp"

namespace policysearch {
namespace {

constexpr Index kAtOnce = 48;

void for_each_piece(const Stretch& stretch, FunctionRef<void(Range)> visit) {
  for (Index piece = 0; piece * kAtOnce < stretch.points.rows; ++piece)
    visit(Range{0, stretch.points.rows}.piece(piece, kAtOnce));
}

// Only the symmetric part of a matrix counts in a quadratic form.
void place_symmetric(Rows<const double> matrix, Rows<double> target, Index first) {
  for (Index i = 0; i < matrix.rows; ++i) {
    for (Index j = 0; j < matrix.rows; ++j)
      target[first + i][first + j] = matrix[i][j] / 2 + matrix[j][i] / 2;
  }
}

}  // namespace

void require_matrix(std::string_view name, Rows<const double> matrix, Index rows, Index columns) {
  if (matrix.rows != rows || matrix.columns != columns) {
    fail(name, " must have shape (", rows, ", ", columns, "), but has (", matrix.rows, ", ",
         matrix.columns, ").");
  }
  if (!all_finite(matrix.flat())) fail(name, " must be finite, but holds NaN or infinity.");
}

LinearDynamics::LinearDynamics(Rows<const double> a, Rows<const double> b,
                               std::span<const double> offset)
    : Dynamics({a.rows, b.columns}, {.linear = true}),
      columns_(dimensions().size() + 1, padded(a.rows)) {
  const auto [n, m] = dimensions();
  require_matrix("A", a, n, n);
  require_matrix("B", b, n, m);
  if (!offset.empty()) require_matrix("offset", {offset.data(), 1, std::ssize(offset)}, 1, n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n + m; ++j) columns_[j][i] = j < n ? a[i][j] : b[i][j - n];
  }
  std::ranges::copy(offset, columns_[n + m]);
}

void LinearDynamics::step(Rows<const double> points, Rows<double> next) const {
  const Index size = dimensions().size();
  multiply({points,
            columns_.slice({0, size}),
            {columns_[size], points.rows, 0},
            next,
            dimensions().states});
}

void LinearDynamics::linearize(Rows<const double> /*points*/, Rows<double> jacobians) const {
  for (Index row = 0; row < jacobians.rows; ++row) {
    const Index i = row % dimensions().states;
    for (Index j = 0; j < dimensions().size(); ++j) jacobians[row][j] = columns_[j][i];
  }
}

QuadraticCost::QuadraticCost(Dimensions dimensions)
    : Cost(dimensions, {.quadratic = true}),
      hessians_(2 * dimensions.size(), dimensions.width()),
      goals_(1, dimensions.width()) {}

QuadraticCost::QuadraticCost(Rows<const double> q, Rows<const double> r,
                             Rows<const double> terminal)
    : QuadraticCost(Dimensions{q.rows, r.rows}) {
  const auto [n, m] = dimensions();
  require_matrix("Q", q, n, n);
  require_matrix("R", r, m, m);
  if (terminal.rows > 0) require_matrix("terminal", terminal, n, n);
  place_symmetric(q, hessians_.view(), 0);
  place_symmetric(r, hessians_.view(), n);
  place_symmetric(terminal, hessians_.slice({n + m, 2 * (n + m)}), 0);
}

void QuadraticCost::set_goal(Rows<const double> states) {
  const auto [n, m] = dimensions();
  require_matrix("goal", states, std::max<Index>(states.rows, 1), n);
  goals_.resize(states.rows);
  for (Index t = 0; t < states.rows; ++t) {
    copy_row(states[t], n, goals_[t]);
    if (t > 0) copy_row(goals_[0] + n, m, goals_[t] + n);
  }
}

void QuadraticCost::set_control_goal(std::span<const double> controls) {
  require_matrix("control_goal", {controls.data(), 1, std::ssize(controls)}, 1,
                 dimensions().controls);
  for (Index t = 0; t < goals_.rows(); ++t)
    std::ranges::copy(controls, goals_[t] + dimensions().states);
}

Rows<const double> QuadraticCost::hessian(bool terminal) const {
  return hessians_.slice(Range{0, hessians_.rows()}.piece(terminal ? 1 : 0, dimensions().size()));
}

void QuadraticCost::find_gradients(const Stretch& stretch, Range rows,
                                   Rows<double> gradients) const {
  const ScratchRows gaps(rows.size(), dimensions().width());
  for (Index row = 0; row < rows.size(); ++row) {
    combine(stretch.points[rows.begin + row], -1, goal(stretch.first + rows.begin + row),
            gaps.columns, gaps[row]);
  }
  multiply({gaps, hessian(stretch.terminal), {}, gradients, gaps.columns});
}

void QuadraticCost::evaluate(const Stretch& stretch, double* values) const {
  for_each_piece(stretch, [&](Range rows) {
    const ScratchRows gradients(rows.size(), dimensions().width());
    find_gradients(stretch, rows, gradients);
    for (Index row = rows.begin; row < rows.end; ++row) {
      values[row] = dot_from(gradients[row - rows.begin], stretch.points[row],
                             goal(stretch.first + row), dimensions().size()) /
                    2;
    }
  });
}

void QuadraticCost::expand(const Stretch& stretch, Rows<double> gradients,
                           Rows<double> hessians) const {
  for_each_piece(stretch,
                 [&](Range rows) { find_gradients(stretch, rows, gradients.slice(rows)); });
  for (Index row = 0; row < hessians.rows; row += dimensions().size())
    std::ranges::copy(hessian(stretch.terminal).flat(), hessians[row]);
}

void QuadraticCost::persist(const Archive& archive) {
  archive.fixed("hessians", hessians_.flat());
  archive.growing("goals", goals_);
  archive.require(goals_.rows() > 0, "goals");
}

void ResidualCost::evaluate(const Stretch& stretch, double* values) const {
  const Index size = count(stretch);
  for_each_piece(stretch, [&](Range rows) {
    const ScratchRows errors(rows.size(), padded(size));
    if (size > 0)
      residuals({stretch.points.slice(rows), stretch.first + rows.begin, stretch.terminal}, errors);
    for (Index row = 0; row < rows.size(); ++row) {
      double total = 0;
      for (Index i = 0; i < size; ++i) total += errors[row][i] * errors[row][i];
      values[rows.begin + row] = total / 2;
    }
  });
}

void ResidualCost::expand(const Stretch& stretch, Rows<double> gradients,
                          Rows<double> hessians) const {
  const Index outputs = count(stretch);
  const Index size = dimensions().size();
  const Index width = dimensions().width();
  for_each_piece(stretch, [&](Range rows) {
    const Stretch part{stretch.points.slice(rows), stretch.first + rows.begin, stretch.terminal};
    const ScratchRows errors(rows.size(), padded(outputs));
    const ScratchRows jacobians(rows.size() * outputs, width);
    std::ranges::fill(jacobians.flat(), 0);
    if (outputs > 0) {
      residuals(part, errors);
      linearize(part, jacobians);
    }
    for (Index i = 0, row = rows.begin; row < rows.end; ++i, ++row) {
      const Rows<const double> jacobian = jacobians.slice({i * outputs, (i + 1) * outputs});
      multiply({{errors[i], 0, 1}, jacobian, {}, gradients.slice({row, row + 1}), width});
      if (row * size >= hessians.rows) continue;
      multiply({Factor(jacobian).transposed(),
                jacobian,
                {},
                hessians.slice({row * size, (row + 1) * size}),
                width});
    }
  });
}

void ResidualCost::linearize(const Stretch& stretch, Rows<double> jacobians) const {
  differentiate(
      [&](Rows<const double> at, Rows<double> errors) {
        residuals({at, stretch.first, stretch.terminal}, errors);
      },
      stretch.terminal ? dimensions().states : dimensions().size(),
      jacobians.rows / stretch.points.rows, stretch.points, jacobians);
}

}  // namespace policysearch
