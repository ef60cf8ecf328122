#include "policysearch/control/riccati.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/machine.hpp"
#include "policysearch/base/small_kernels.hpp"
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

template <class Number>
void write_gains(const double* solved, Index states, double step, double* gains) {
  for (Index at = 0; at < states; at += simd::kWidthOf<Number>)
    simd::store(gains + at, -simd::load_as<Number>(solved + at));
  gains[states] = step;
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

struct Riccati::Job {
  const Expansion& problem;
  Rows<const double> points;
  double damping;
  Feedback& feedback;
  Rows<double> values;
};

// Sizes of 0 are known only at run time. The smallest systems have theirs compiled in, because
// passing each matrix through memory would take longer than the arithmetic.
template <Index kStates, Index kControls>
[[gnu::flatten]] Riccati::Result Riccati::sweep_with_sizes(const Job& job) {
  constexpr bool kTiny = kStates > 0;
  constexpr Index kSize = kStates + kControls;
  using Number = std::conditional_t<kTiny, double, simd::Doubles>;
  const auto times = []<Index kRows, Index kColumns>(const SmallProduct& product) {
    if constexpr (kTiny) return simd::multiply_part<double, kRows, kColumns>(product, 0, 0);
    multiply(product);
  };
  const auto place = [](auto& local, Table<double>& table, Index rows) {
    return kTiny ? Rows<double>{local.data(), rows, std::ssize(local) / rows} : table.view();
  };
  std::array<double, (kStates + 1) * kSize> local_value{}, local_weighted{};
  std::array<double, kControls*(kSize + 1)> local_controls{}, local_solved{};
  const Index n = kTiny ? kStates : dimensions_.states;
  const Index m = kTiny ? kControls : dimensions_.controls;
  const Rows<double> value = place(local_value, value_, n + 1);
  const Rows<double> weighted = place(local_weighted, weighted_, n + 1);
  const Rows<double> controls = place(local_controls, controls_, m);
  const Rows<double> solved = place(local_solved, solved_, m);

  const Expansion& problem = job.problem;
  const Index horizon = problem.horizon();
  const Index poll_mask = n < 32 ? 1023 : (n < 128 ? 63 : 0);
  const bool limited = !limits_.empty() && job.points.rows > 0;
  const auto report = [&](Index t) {
    for (Index i = 0; job.values.rows > 0 && i <= n; ++i) {
      for (Index j = 0; j < n; ++j) job.values[t * (n + 1) + i][j] = value[i][j];
    }
  };
  for (Index i = 0; i <= n; ++i) {
    const double* last = i < n ? problem.hessians[problem.hessian_rows(horizon).begin + i]
                               : problem.gradients[horizon];
    for (Index j = 0; j < n; ++j) value[i][j] = last[j];
  }
  report(horizon);

  Result result;
  for (Index t = horizon - 1; t >= 0; --t) {
    if ((t & poll_mask) == poll_mask) poll_interrupt();
    const Rows<const double> f{problem.jacobians[problem.jacobian_rows(t).begin], n, padded(n + m)};
    const Rows<const double> l{problem.hessians[problem.hessian_rows(t).begin], n + m,
                               padded(n + m)};
    const Rows<double> gains{job.feedback.gains[t * m], m, padded(n + 1)};
    if (problem.discount < 1) {
      for (double& entry : value.flat()) entry *= problem.discount;
    }
    if (problem.offsets.rows() > 0) {
      const Rows<double> slope = value.slice({n, n + 1});
      times.template operator()<1, kStates>(
          {{problem.offsets[t], 0, 1}, value.slice({0, n}), slope, slope, n});
    }

    // Q = l + F'V F and q = l_z + F'V_x, with F = [A B].
    const Rows<const double> v_f = weighted.slice({0, n});
    times.template operator()<kStates + 1, kSize>({value, f, {}, weighted, n + m});
    times.template operator()<kControls, kSize>(
        {{f.data + n, 1, f.columns}, v_f, l.slice({n, n + m}), controls, n + m});
    times.template operator()<kStates, kStates>(
        {{f.data, 1, f.columns}, v_f, l, value.slice({0, n}), n, true});
    for (Index at = 0; at < n + m; at += simd::kWidthOf<Number>) {
      simd::store(value[n] + at, simd::load_as<Number>(problem.gradients[t] + at) +
                                     simd::load_as<Number>(weighted[n] + at));
    }
    for (Index j = 0; j < m; ++j) {
      result.curvature = std::max(result.curvature, std::abs(controls[j][n + j]));
      if (job.damping > 0) controls[j][n + j] += job.damping;
      controls[j][n + m] = value[n][n + j];
      for (Index i = 0; i < m; ++i) job.feedback.curvatures[t][j * m + i] = controls[j][n + i];
    }

    // [K k] = -Q_uu⁻¹ [Q_ux Q_u], for the controls that no limit holds back.
    bool definite = simd::eliminate_in<Number>(controls, n, nullptr, solved);
    bool within = true;
    for (Index j = 0; definite && j < m; ++j) {
      write_gains<Number>(solved[j], n, -solved[j][n + m], gains[j]);
      const double wanted = limited ? job.points[t][n + j] + gains[j][n] : 0;
      within = within && (!limited || limits_.clip(j, wanted) == wanted);
    }
    if (definite && !within) {
      for (Index j = 0; kTiny && j < m; ++j) {
        for (Index i = 0; i <= n + m; ++i) controls_[j][i] = controls[j][i];
      }
      definite = solve_within_limits(job.points[t] + n, gains);
    }
    if (!definite) {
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
    times.template operator()<kStates + 1, kStates>(
        {{gains.data, 1, gains.columns}, controls, value, value, n, true});
    mirror_lower(value, n);
    report(t);
  }
  return result;
}

Riccati::Result Riccati::sweep(const Expansion& problem, Rows<const double> points, double damping,
                               Feedback& feedback, Rows<double> values) {
  static constexpr std::array kTiny{
      &Riccati::sweep_with_sizes<2, 1>, &Riccati::sweep_with_sizes<2, 2>,
      &Riccati::sweep_with_sizes<3, 1>, &Riccati::sweep_with_sizes<3, 2>,
      &Riccati::sweep_with_sizes<4, 1>, &Riccati::sweep_with_sizes<4, 2>};
  const auto [n, m] = dimensions_;
  const auto sweep =
      2 <= n && n <= 4 && m <= 2 ? kTiny[2 * (n - 2) + m - 1] : &Riccati::sweep_with_sizes<0, 0>;
  return (this->*sweep)({problem, points, damping, feedback, values});
}

// The gains hold the step that ignores the limits, as a first guess.
[[gnu::noinline]] bool Riccati::solve_within_limits(const double* control, Rows<double> gains) {
  const auto [n, m] = dimensions_;
  double* k = box_[3];
  for (Index j = 0; j < m; ++j) {
    box_[0][j] = controls_[j][n + m];
    box_[1][j] = limits_.low[j] - control[j];
    box_[2][j] = limits_.high[j] - control[j];
    k[j] = gains[j][n];
  }
  const BoxQp step{{controls_[0] + n, m, controls_.columns()}, box_[0], box_[1], box_[2]};
  if (!step.solve(k, free_.data()) || !eliminate(controls_.view(), n, free_.data(), solved_.view()))
    return false;
  for (Index j = 0; j < m; ++j) write_gains<simd::Doubles>(solved_[j], n, k[j], gains[j]);
  return true;
}

}  // namespace policysearch
