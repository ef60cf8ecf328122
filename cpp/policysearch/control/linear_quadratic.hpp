// Linear dynamics, and costs that are sums of squares.
#pragma once

#include "policysearch/base/state.hpp"
#include "policysearch/env/dynamics.hpp"

namespace policysearch {

// Throws unless the matrix has this shape and finite entries.
void require_matrix(std::string_view name, Rows<const double> matrix, Index rows, Index columns);

// x' = A x + B u + offset, which may be empty.
class LinearDynamics final : public Dynamics {
 public:
  LinearDynamics(Rows<const double> a, Rows<const double> b, std::span<const double> offset = {});

  void step(Rows<const double> points, Rows<double> next) const override;
  void linearize(Rows<const double> points, Rows<double> jacobians) const override;

 private:
  Table<double> columns_;  // those of A, those of B, and the offset, each as a row
};

// (x'Qx + u'Ru) / 2 at each step and x'Qf x / 2 at the end, with x and u measured from their goals.
class QuadraticCost final : public Cost {
 public:
  // With no `terminal`, the last state costs nothing.
  QuadraticCost(Rows<const double> q, Rows<const double> r, Rows<const double> terminal = {});
  explicit QuadraticCost(Dimensions dimensions);

  // A row for each step, of which the last holds from there on. With as many rows as before, this
  // allocates nothing.
  void set_goal(Rows<const double> states);
  void set_control_goal(std::span<const double> controls);

  void evaluate(const Stretch& stretch, double* values) const override;
  void expand(const Stretch& stretch, Rows<double> gradients, Rows<double> hessians) const override;
  void persist(const Archive& archive);

 private:
  const double* goal(Index step) const { return goals_[std::min(step, goals_.rows() - 1)]; }
  Rows<const double> hessian(bool terminal) const;
  void find_gradients(const Stretch& stretch, Range rows, Rows<double> gradients) const;

  Table<double> hessians_;  // running, then terminal
  Table<double> goals_;     // as points
};

// |r|² / 2, with the Gauss-Newton Hessian JᵀJ, which is never indefinite.
class ResidualCost : public Cost {
 public:
  explicit ResidualCost(Dimensions dimensions, bool concurrent = true)
      : Cost(dimensions, {.concurrent = concurrent, .gauss_newton = true}) {}

  void evaluate(const Stretch& stretch, double* values) const override;
  void expand(const Stretch& stretch, Rows<double> gradients, Rows<double> hessians) const override;

 protected:
  // The same for all running steps. It may be 0.
  virtual Index count(const Stretch& stretch) const = 0;
  virtual void residuals(const Stretch& stretch, Rows<double> residuals) const = 0;
  // `count` rows for each point, which start as zeros. By default, central differences.
  virtual void linearize(const Stretch& stretch, Rows<double> jacobians) const;
};

}  // namespace policysearch
