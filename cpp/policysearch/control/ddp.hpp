// Differential dynamic programming in its Gauss-Newton form, iLQR (Li and Todorov 2004; Tassa,
// Mansard and Todorov 2014), and model predictive control on it.
#pragma once

#include "policysearch/control/plan.hpp"

namespace policysearch {

struct DdpOptions {
  Index iterations = 1000;
  // It has converged when a step is expected to gain no more than this share of the cost.
  double tolerance = 1e-10;
};

// Once it has run, it allocates nothing. The dynamics and the cost must outlive it.
class Ddp {
 public:
  Ddp(const Dynamics& dynamics, const Cost& cost, Index horizon, Limits limits = {},
      DdpOptions options = {});

  // A row of controls for each step; with no rows, zeros. Each solve starts from the latest plan.
  void guess(Rows<const double> controls);
  // Drops the plan's first step, and repeats its last.
  void shift();
  const Plan& solve(std::span<const double> start, ThreadPool& pool);

  const Plan& plan() const& { return plan_; }
  Plan plan() && { return std::move(plan_); }

 private:
  void expand(ThreadPool& pool);
  bool regulate(ThreadPool& pool);
  Stop improve(ThreadPool& pool);
  bool has_converged(const Riccati::Result& expected, double damping_share) const;
  bool search_line(const Riccati::Result& expected);
  void roll_out(const double* start, Index count, double longest);
  bool take_if_below(Index trial, double bound);
  void forget_feedback();

  const Dynamics& dynamics_;
  const Cost& cost_;
  DdpOptions options_;
  Expansion expansion_;
  Riccati riccati_;
  Plan plan_;
  Table<double> trials_;  // a trajectory for each step length that is tried at once
  std::vector<double> values_;
  bool cold_ = true;  // there is neither a guess nor an earlier plan
};

Plan ddp(const Dynamics& dynamics, const Cost& cost, std::span<const double> start, Index horizon,
         ThreadPool& pool, const Limits& limits = {}, Rows<const double> guess = {},
         const DdpOptions& options = {});

// Improves its plan a little at each step. To move the goal, change the cost between steps.
class Mpc {
 public:
  Mpc(const Dynamics& dynamics, const Cost& cost, Index horizon, Limits limits = {},
      Index iterations = 1)
      : ddp_(dynamics, cost, horizon, std::move(limits), {.iterations = iterations}) {}

  // The control for this state, which lasts until the next call.
  std::span<const double> operator()(std::span<const double> state, ThreadPool& pool);
  void reset(Rows<const double> guess = {});
  const Plan& plan() const { return ddp_.plan(); }

 private:
  Ddp ddp_;
  bool acted_ = false;
};

}  // namespace policysearch
