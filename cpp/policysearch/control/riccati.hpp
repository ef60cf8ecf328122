// The backward pass that LQR, DDP and guided policy search share, with control limits by a box QP
// (Tassa, Mansard and Todorov 2014).
#pragma once

#include "policysearch/base/thread_pool.hpp"
#include "policysearch/env/dynamics.hpp"

namespace policysearch {

// Both are empty, or have a number for each control, which may be infinite.
struct Limits {
  std::vector<double> low;
  std::vector<double> high;

  static Limits of(const Space& actions);
  bool empty() const { return low.empty(); }
  void validate(Index controls) const;
  double clip(Index i, double value) const {
    return empty() ? value : std::clamp(value, low[i], high[i]);
  }
};

// A linear-quadratic problem in the deviations from a trajectory. What is constant is kept once.
class Expansion {
 public:
  Expansion(Dimensions dimensions, Index horizon, bool constant_jacobian, bool constant_hessian);

  const Dimensions& dimensions() const { return dimensions_; }
  Index horizon() const { return gradients.rows() - 1; }
  // Threads share these along the horizon.
  void linearize(const Dynamics& dynamics, Rows<const double> points, ThreadPool& pool);
  void expand(const Cost& cost, Rows<const double> points, ThreadPool& pool);
  bool is_finite() const;
  // False if the Hessians were convex already.
  bool make_convex();

  Range jacobian_rows(Index t) const {
    return Range{0, jacobians.rows()}.piece(constant_jacobian_ ? 0 : t, dimensions_.states);
  }
  // The terminal one is at the horizon.
  Range hessian_rows(Index t) const {
    return Range{0, hessians.rows()}.piece(constant_hessian_ ? (t == horizon() ? 1 : 0) : t,
                                           dimensions_.size());
  }

  Table<double> jacobians;
  Table<double> gradients;
  Table<double> hessians;
  Table<double> offsets;  // for each step, where no deviation leads. With no rows, to no deviation.
  double discount = 1;

 private:
  Index piece_length(bool concurrent) const;

  Dimensions dimensions_;
  bool constant_jacobian_;
  bool constant_hessian_;
};

// δu = k + K δx at each step.
struct Feedback {
  Feedback(Dimensions dimensions, Index horizon);

  Table<double> gains;       // for each control of each step, a row of K and then k
  Table<double> curvatures;  // Q_uu, a row for each step
};

class Riccati {
 public:
  // A step of length α is expected to change the cost by α slope + α² bend / 2.
  struct Result {
    Index failed_at = -1;  // the step at which Q_uu was not positive definite
    double slope = 0;
    double bend = 0;
    double curvature = 0;  // the largest diagonal entry of any Q_uu, in size
    double longest = 0;    // of the entries of any k
  };

  Riccati(Dimensions dimensions, Limits limits);
  const Limits& limits() const { return limits_; }

  // `points` are the trajectory; without them, limits are ignored. `damping` is added to Q_uu's
  // diagonal. `values` gets the cost to go at each step: the rows of V_xx, then V_x.
  Result sweep(const Expansion& problem, Rows<const double> points, double damping,
               Feedback& feedback, Rows<double> values = {});

 private:
  struct Job;
  template <Index kStates, Index kControls>
  Result sweep_with_sizes(const Job& job);
  bool solve_within_limits(const double* control, Rows<double> gains);

  Dimensions dimensions_;
  Limits limits_;
  Table<double> value_;     // V_xx and V_x; on the way, Q_xx and Q_x
  Table<double> weighted_;  // the same times F
  Table<double> controls_;  // [Q_ux Q_uu Q_u]
  Table<double> solved_;
  Table<double> box_;  // Q_u, the limits on k, and k

  std::vector<std::uint8_t> free_;
};

}  // namespace policysearch
