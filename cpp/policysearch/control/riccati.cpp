#include "policysearch/control/riccati.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/machine.hpp"
#include "policysearch/base/statistics.hpp"
#include "policysearch/optimize/box_qp.hpp"

namespace policysearch {
namespace {

Index checked_horizon(Dimensions dimensions, Index horizon, bool all_constant) {
  if (horizon < 1) fail("The horizon must be at least 1, but is ", horizon, ".");
  const auto rows = static_cast<double>(2 * dimensions.controls + 12 +
                                        (all_constant ? 0 : 2 * dimensions.size()));
  require_memory(static_cast<double>(horizon) * rows * static_cast<double>(dimensions.width()) *
                     sizeof(double),
                 "A plan of this size", "Shorten the horizon.");
  return horizon;
}

}  // namespace

Limits Limits::of(const Space& actions) {
  Limits limits;
  for (Index i = 0; i < actions.size(); ++i) {
    limits.low.push_back(actions.bounded_below(i) ? actions.low[i] : -HUGE_VAL);
    limits.high.push_back(actions.bounded_above(i) ? actions.high[i] : HUGE_VAL);
  }
  return limits;
}

void Limits::validate(Index controls) const {
  if (low.size() != high.size() || (!empty() && std::ssize(low) != controls)) {
    fail("Each limit must be one number, or one for each of the ", controls, " controls.");
  }
  for (std::size_t i = 0; i < low.size(); ++i) {
    if (low[i] <= high[i] && low[i] < HUGE_VAL && high[i] > -HUGE_VAL) continue;
    fail("The limits of control ", i, " are (", low[i], ", ", high[i],
         "), which nothing satisfies. Give limits=(low, high) with low <= high.");
  }
}

Expansion::Expansion(Dimensions dimensions, Index horizon, bool constant_jacobian,
                     bool constant_hessian)
    : offsets(0, dimensions.states),
      dimensions_(dimensions),
      constant_jacobian_(constant_jacobian),
      constant_hessian_(constant_hessian) {
  gradients.resize(checked_horizon(dimensions, horizon, constant_jacobian && constant_hessian) + 1,
                   dimensions.width());
  jacobians.resize((constant_jacobian ? 1 : horizon) * dimensions.states, dimensions.width());
  hessians.resize((constant_hessian ? 2 : horizon + 1) * dimensions.size(), dimensions.width());
}

// Long enough to be worth handing to another thread.
Index Expansion::piece_length(bool concurrent) const {
  return concurrent ? padded(ceil_div(8192, dimensions_.size() * dimensions_.size())) : horizon();
}

void Expansion::linearize(const Dynamics& dynamics, Rows<const double> points, ThreadPool& pool) {
  pool.run_pieces(constant_jacobian_ ? 1 : horizon(), piece_length(dynamics.traits().concurrent),
                  [&](Range steps) {
                    dynamics.linearize(points.slice(steps),
                                       jacobians.slice({jacobian_rows(steps.begin).begin,
                                                        jacobian_rows(steps.end - 1).end}));
                  });
}

void Expansion::expand(const Cost& cost, Rows<const double> points, ThreadPool& pool) {
  pool.run_pieces(
      horizon(), piece_length(cost.traits().concurrent && !constant_hessian_), [&](Range steps) {
        cost.expand(
            {points.slice(steps), steps.begin}, gradients.slice(steps),
            hessians.slice({hessian_rows(steps.begin).begin, hessian_rows(steps.end - 1).end}));
      });
  const Range last{horizon(), horizon() + 1};
  cost.expand({points.slice(last), last.begin, true}, gradients.slice(last),
              hessians.slice(hessian_rows(last.begin)));
}

bool Expansion::is_finite() const {
  return all_finite(jacobians.flat()) && all_finite(gradients.flat()) &&
         all_finite(hessians.flat());
}

bool Expansion::make_convex() {
  bool changed = false;
  for (Index row = 0; row < hessians.rows(); row += dimensions_.size()) {
    changed = policysearch::make_convex(hessians.slice({row, row + dimensions_.size()})) || changed;
  }
  return changed;
}

Feedback::Feedback(Dimensions dimensions, Index horizon)
    : gains(checked_horizon(dimensions, horizon, true) * dimensions.controls,
            padded(dimensions.states + 1)),
      curvatures(horizon, dimensions.controls * dimensions.controls) {}

Riccati::Riccati(Dimensions dimensions, Limits limits)
    : dimensions_(dimensions),
      limits_(std::move(limits)),
      value_(dimensions.states + 1, dimensions.width()),
      weighted_(value_),
      controls_(dimensions.controls, padded(dimensions.size() + 1)),
      solved_(controls_),
      box_(4, dimensions.controls),
      free_(dimensions.controls) {
  limits_.validate(dimensions.controls);
}

Riccati::Result Riccati::sweep(const Expansion& problem, Rows<const double> points, double damping,
                               Feedback& feedback,
                               FunctionRef<void(Index, Rows<const double>)> visit) {
  const auto [n, m] = dimensions_;
  const Index horizon = problem.horizon();
  const Index poll_mask = n < 32 ? 1023 : (n < 128 ? 63 : 0);
  const Rows<double> value = value_.view();
  const Rows<double> controls = controls_.view();
  const Rows<const double> weighted = weighted_.slice({0, n});
  std::copy_n(problem.hessians[problem.hessian_rows(horizon).begin], n * value.columns, value.data);
  std::copy_n(problem.gradients[horizon], value.columns, value[n]);
  visit(horizon, value);

  Result result;
  for (Index t = horizon - 1; t >= 0; --t) {
    if ((t & poll_mask) == poll_mask) poll_interrupt();
    const Rows<const double> f = problem.jacobians.slice(problem.jacobian_rows(t));
    const Rows<const double> l = problem.hessians.slice(problem.hessian_rows(t));
    const Rows<double> gains = feedback.gains.slice({t * m, (t + 1) * m});
    if (problem.discount < 1)
      scale_row(problem.discount, value.data, value.rows * value.columns, value.data);
    if (problem.offsets.rows() > 0) {
      const Rows<double> slope = value.slice({n, n + 1});
      multiply({{problem.offsets[t], 0, 1}, value.slice({0, n}), slope, slope, n});
    }

    // Q = l + F'V F and q = l_z + F'V_x, with F = [A B].
    multiply({value, f, {}, weighted_.view(), n + m});
    multiply({{f.data + n, 1, f.columns}, weighted, l.slice({n, n + m}), controls, n + m});
    multiply({{f.data, 1, f.columns}, weighted, l, value.slice({0, n}), n, true});
    combine(problem.gradients[t], 1, weighted_[n], value.columns, value[n]);
    for (Index j = 0; j < m; ++j) {
      result.curvature = std::max(result.curvature, std::abs(controls[j][n + j]));
      if (damping > 0) controls[j][n + j] += damping;
      controls[j][n + m] = value[n][n + j];
      copy_row(controls[j] + n, m, feedback.curvatures[t] + j * m);
    }

    // [K k] = -Q_uu⁻¹ [Q_ux Q_u], for the controls that no limit holds back.
    if (!solve_controls(limits_.empty() || points.rows == 0 ? nullptr : points[t] + n, gains)) {
      result.failed_at = t;
      return result;
    }
    for (Index j = 0; j < m; ++j) {
      double pull = 0;
      for (Index i = 0; i < m; ++i) pull += controls[j][n + i] * gains[i][n];
      result.slope += gains[j][n] * controls[j][n + m];
      result.bend += gains[j][n] * pull;
      result.longest = std::max(result.longest, std::abs(gains[j][n]));
    }

    // [V_xx V_x] = [Q_xx Q_x] + Q_xu [K k]
    multiply({{gains.data, 1, gains.columns}, controls, value, value, n, true});
    mirror_lower(value, n);
    visit(t, value);
  }
  return result;
}

bool Riccati::solve_controls(const double* control, Rows<double> gains) {
  const auto [n, m] = dimensions_;
  const auto solve = [&, n = n](const std::uint8_t* free) {
    return eliminate(controls_.view(), n, free, solved_.view());
  };
  if (!solve(nullptr)) return false;
  double* k = box_[3];
  bool within = true;
  for (Index j = 0; j < m; ++j) {
    k[j] = -solved_[j][n + m];
    within =
        within && (control == nullptr || limits_.clip(j, control[j] + k[j]) == control[j] + k[j]);
  }
  if (!within && !(solve_within_limits(control) && solve(free_.data()))) return false;
  for (Index j = 0; j < m; ++j) {
    scale_row(-1, solved_[j], gains.columns, gains[j]);
    gains[j][n] = k[j];
  }
  return true;
}

bool Riccati::solve_within_limits(const double* control) {
  const auto [n, m] = dimensions_;
  for (Index j = 0; j < m; ++j) {
    box_[0][j] = controls_[j][n + m];
    box_[1][j] = limits_.low[j] - control[j];
    box_[2][j] = limits_.high[j] - control[j];
  }
  return BoxQp{{controls_[0] + n, m, controls_.columns()}, box_[0], box_[1], box_[2]}.solve(
      box_[3], free_.data());
}

}  // namespace policysearch
