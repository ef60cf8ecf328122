#include "policysearch/control/ddp.hpp"

#include <cmath>
#include <numeric>

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/statistics.hpp"
#include "policysearch/control/linear_quadratic.hpp"

namespace policysearch {
namespace {

// Levenberg-Marquardt damping, as a share of Q_uu's own size so that it needs no units.
class Damping {
 public:
  double share() const { return share_; }
  double value() const { return share_ * unit_; }

  // False once no more would help.
  bool raise(double curvature) {
    if (share_ == 0) unit_ = curvature > 0 && curvature < HUGE_VAL ? curvature : 1;
    share_ = share_ == 0 ? kLeast : 10 * share_;
    return share_ <= kMost;
  }
  void lower() { share_ = share_ > kLeast ? share_ / 4 : 0; }

 private:
  static constexpr double kLeast = 1e-6, kMost = 1e14;
  double share_ = 0;
  double unit_ = 1;
};

const Dimensions& common_dimensions(const Dynamics& dynamics, const Cost& cost) {
  if (const auto [n, m] = dynamics.dimensions(); cost.dimensions() != dynamics.dimensions()) {
    fail("The dynamics have ", n, " states and ", m, " controls, but the cost has ",
         cost.dimensions().states, " and ", cost.dimensions().controls,
         ". Give Q a row for each state, and R for each control.");
  }
  return dynamics.dimensions();
}

}  // namespace

Ddp::Ddp(const Dynamics& dynamics, const Cost& cost, Index horizon, Limits limits,
         DdpOptions options)
    : dynamics_(dynamics),
      cost_(cost),
      options_(options),
      expansion_(common_dimensions(dynamics, cost), horizon, dynamics.traits().linear,
                 cost.traits().quadratic),
      riccati_(dynamics.dimensions(), std::move(limits)),
      plan_(dynamics.dimensions(), horizon),
      trials_(dynamics.traits().lanes * (horizon + 1), dynamics.dimensions().width()),
      values_(horizon + 1) {
  if (options.iterations < 0 || !(options.tolerance >= 0))
    fail("iterations and tolerance must be at least 0.");
}

void Ddp::guess(Rows<const double> controls) {
  const auto [n, m] = plan_.dimensions;
  if (controls.rows > 0) require_matrix("controls", controls, plan_.horizon(), m);
  cold_ = controls.rows == 0;
  std::ranges::fill(plan_.points.flat(), 0);
  forget_feedback();
  for (Index t = 0; t < controls.rows; ++t) copy_row(controls[t], m, plan_.points[t] + n);
}

void Ddp::forget_feedback() { std::ranges::fill(plan_.feedback.gains.flat(), 0); }

void Ddp::shift() {
  const auto [n, m] = plan_.dimensions;
  const Index last = plan_.horizon();
  copy_row(plan_.points[last - 1] + n, m, plan_.points[last] + n);
  std::shift_left(plan_.points.flat().begin(), plan_.points.flat().end(), plan_.points.columns());
  const std::span<double> gains = plan_.feedback.gains.flat();
  std::shift_left(gains.begin(), gains.end(), m * plan_.feedback.gains.columns());
}

const Plan& Ddp::solve(std::span<const double> start, ThreadPool& pool) {
  const Index n = plan_.dimensions.states;
  if (std::ssize(start) != n)
    fail("The state must have ", n, " numbers, but has ", start.size(), ".");
  if (!all_finite(start)) fail("The state must be finite, but holds NaN or infinity.");
  plan_.iterations = plan_.model_steps = 0;
  plan_.stop = Stop::kNotFinite;
  plan_.cost = NAN;
  const bool unlimited = riccati_.limits().empty();
  const bool by_lqr = (unlimited || cold_) && regulate(pool);
  cold_ = false;
  roll_out(start.data(), 1, by_lqr ? 1 : 0);
  if (take_if_below(0, HUGE_VAL)) {
    plan_.iterations = by_lqr && unlimited ? 1 : 0;
    plan_.stop = by_lqr && unlimited ? Stop::kConverged : improve(pool);
  } else {
    // The states show where it went wrong. The controls stay those of the guess.
    for (Index t = 0; t < plan_.points.rows(); ++t) copy_row(trials_[t], n, plan_.points[t]);
    for (Index t = 0; t < plan_.horizon(); ++t) {
      for (Index j = 0; j < plan_.dimensions.controls; ++j)
        plan_.points[t][n + j] = riccati_.limits().clip(j, plan_.points[t][n + j]);
    }
  }
  if (plan_.stop == Stop::kNotFinite) forget_feedback();
  return plan_;
}

void Ddp::expand(ThreadPool& pool) {
  expansion_.linearize(dynamics_, plan_.points.view(), pool);
  expansion_.expand(cost_, plan_.points.view(), pool);
  plan_.model_steps += plan_.horizon();
}

// For a linear-quadratic problem, one sweep about the origin gives the best feedback without
// limits. No guess is needed, whose rollout might overflow if the system is unstable.
bool Ddp::regulate(ThreadPool& pool) {
  if (!dynamics_.traits().linear || !cost_.traits().quadratic || options_.iterations == 0)
    return false;
  if (!cold_) guess({});
  expand(pool);
  dynamics_.step(plan_.points.slice({0, 1}), trials_.slice({0, 1}));
  const Index n = plan_.dimensions.states;
  const bool drifts =
      std::any_of(trials_[0], trials_[0] + n, [](double value) { return value != 0; });
  expansion_.offsets.resize(drifts ? plan_.horizon() : 0);
  for (Index t = 0; t < expansion_.offsets.rows(); ++t)
    copy_row(trials_[0], n, expansion_.offsets[t]);
  const Riccati::Result result = riccati_.sweep(expansion_, {}, 0, plan_.feedback);
  expansion_.offsets.resize(0);
  if (result.failed_at < 0 && std::isfinite(result.bend)) return true;
  forget_feedback();
  return false;
}

Stop Ddp::improve(ThreadPool& pool) {
  const auto sweep = [&](double damping) {
    return riccati_.sweep(expansion_, plan_.points.view(), damping, plan_.feedback);
  };
  for (Damping damping; plan_.iterations < options_.iterations;
       ++plan_.iterations, damping.lower()) {
    expand(pool);
    double sufficient = HUGE_VAL;  // the least damping that made every Q_uu positive definite
    for (bool first = true;; first = false) {
      poll_interrupt();
      const Riccati::Result expected = sweep(damping.value());
      if (expected.failed_at < 0 && std::isfinite(expected.bend)) {
        if (has_converged(expected, damping.share())) return Stop::kConverged;
        if (search_line(expected)) break;
        sufficient = std::min(sufficient, damping.value());
      } else if (!expansion_.is_finite()) {
        return Stop::kNotFinite;
      }
      // Damping would also weaken the feedback, so it is no cure for a cost that is not convex.
      if (first && expansion_.make_convex()) {
        sufficient = HUGE_VAL;
        continue;
      }
      const bool definite = sufficient < HUGE_VAL;
      // Far beyond Q_uu's own size, damping only shortens a step that has already failed.
      if (damping.raise(expected.curvature) && !(definite && damping.share() > 1e4)) continue;
      definite ? void(sweep(sufficient)) : forget_feedback();
      return Stop::kNoDescent;
    }
  }
  return Stop::kIterations;
}

// Where the least cost is zero, no share of it is small enough. So a step that would be lost in the
// rounding of the trajectory also counts as none.
bool Ddp::has_converged(const Riccati::Result& expected, double damping_share) const {
  // Damping shrinks the step, and must not pass for convergence.
  const double undamped = 1 + damping_share;
  if (-(expected.slope + expected.bend / 2) * undamped <= options_.tolerance * std::abs(plan_.cost))
    return true;
  const auto [n, m] = plan_.dimensions;
  double largest = 0;
  for (Index t = 0; t < plan_.horizon(); ++t) {
    for (Index j = 0; j < m; ++j) largest = std::max(largest, std::abs(plan_.points[t][n + j]));
  }
  return expected.longest * undamped <= 1e-13 * largest;
}

// The full step usually serves. Shorter ones are tried several at a time.
bool Ddp::search_line(const Riccati::Result& expected) {
  constexpr int kLengths = 9;
  constexpr double kEnough = 0.1;  // of the expected gain
  for (Index tried = 0; tried < kLengths;) {
    const Index count = tried == 0 ? 1 : std::min(dynamics_.traits().lanes, kLengths - tried);
    double length = std::ldexp(1.0, -static_cast<int>(tried));
    roll_out(plan_.points[0], count, length);
    for (Index trial = 0; trial < count; ++trial, ++tried, length /= 2) {
      if (take_if_below(
              trial, plan_.cost + kEnough * length * (expected.slope + length * expected.bend / 2)))
        return true;
    }
  }
  return false;
}

// Each trial takes half the step of the one before.
void Ddp::roll_out(const double* start, Index count, double longest) {
  const auto [n, m] = plan_.dimensions;
  const Index horizon = plan_.horizon();
  const Index apart = (horizon + 1) * trials_.columns();
  const Limits& limits = riccati_.limits();
  for (Index trial = 0; trial < count; ++trial) copy_row(start, n, trials_[0] + trial * apart);
  for (Index t = 0; t < horizon; ++t) {
    double length = longest;
    for (Index trial = 0; trial < count; ++trial, length /= 2) {
      double* point = trials_[t] + trial * apart;
      for (Index j = 0; j < m; ++j)
        point[n + j] = limits.clip(j, plan_.control(t, j, point, length));
    }
    dynamics_.step({trials_[t], count, apart}, {trials_[t + 1], count, apart});
  }
  plan_.model_steps += count * horizon;
}

bool Ddp::take_if_below(Index trial, double bound) {
  const Index horizon = plan_.horizon();
  const Rows<const double> points =
      trials_.slice(Range{0, trials_.rows()}.piece(trial, horizon + 1));
  if (!all_finite(points.flat())) return false;
  cost_.evaluate({points.slice({0, horizon})}, values_.data());
  cost_.evaluate({points.slice({horizon, horizon + 1}), horizon, true}, &values_[horizon]);
  const double total = std::reduce(values_.begin(), values_.end());
  if (!(total < bound && std::isfinite(total))) return false;
  std::ranges::copy(points.flat(), plan_.points[0]);
  plan_.cost = total;
  return true;
}

Plan ddp(const Dynamics& dynamics, const Cost& cost, std::span<const double> start, Index horizon,
         ThreadPool& pool, const Limits& limits, Rows<const double> guess,
         const DdpOptions& options) {
  Ddp solver(dynamics, cost, horizon, limits, options);
  if (guess.rows > 0) solver.guess(guess);
  solver.solve(start, pool);
  return std::move(solver).plan();
}

std::span<const double> Mpc::operator()(std::span<const double> state, ThreadPool& pool) {
  if (std::exchange(acted_, false)) ddp_.shift();
  const Plan& plan = ddp_.solve(state, pool);
  if (plan.stop == Stop::kNotFinite) {
    reset();
    fail<NumericalError>(
        "The dynamics or the cost gave NaN or infinity along the plan, so there is no control. The "
        "next call plans afresh. Check their arithmetic, or set limits.");
  }
  acted_ = true;
  return {plan.points[0] + plan.dimensions.states,
          static_cast<std::size_t>(plan.dimensions.controls)};
}

void Mpc::reset(Rows<const double> guess) {
  ddp_.guess(guess);
  acted_ = false;
}

}  // namespace policysearch
