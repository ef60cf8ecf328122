// What planning knows of a task: its dynamics and its cost, as functions of points. A point is a
// row that holds a state, then a control, then zeros up to `width()`. Rows may lie further apart.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "policysearch/base/small_matrix.hpp"
#include "policysearch/base/space.hpp"
#include "policysearch/env/reward.hpp"

namespace policysearch {

struct Dimensions {
  Index states = 0;
  Index controls = 0;

  Index size() const { return states + controls; }
  Index width() const { return padded(size()); }
  bool operator==(const Dimensions&) const = default;
};

// Fills the beginning of a row of results for each point, and may write zeros up to its padding.
using PointFunction = FunctionRef<void(Rows<const double> points, Rows<double> results)>;

// The Jacobian at each point by central differences: `outputs` rows, of which the first `inputs`
// columns are written. Without `steps`, they suit smooth functions in double precision.
void differentiate(PointFunction function, Index inputs, Index outputs, Rows<const double> points,
                   Rows<double> jacobians, std::span<const double> steps = {});

class Dynamics {
 public:
  struct Traits {
    bool linear = false;
    bool concurrent = true;  // whether threads gain by calling it at once
    Index lanes = 1;         // points that take about as long as one
    bool costly = false;     // a step takes microseconds
  };

  Dynamics(Dimensions dimensions, Traits traits);
  virtual ~Dynamics() = default;
  const Dimensions& dimensions() const { return dimensions_; }
  const Traits& traits() const { return traits_; }

  // The next states: see PointFunction.
  virtual void step(Rows<const double> points, Rows<double> next) const = 0;
  // For each point, a row of [∂f/∂x ∂f/∂u] for each state. By default, central differences.
  virtual void linearize(Rows<const double> points, Rows<double> jacobians) const;

 private:
  Dimensions dimensions_;
  Traits traits_;
};

// Consecutive points of a trajectory, from step `first`; or else its last, whose control is zero.
struct Stretch {
  Rows<const double> points;
  Index first = 0;
  bool terminal = false;
};

class Cost {
 public:
  struct Traits {
    bool quadratic = false;  // with the same Hessian at every running step
    bool concurrent = true;
    bool gauss_newton = false;  // the Hessian leaves out the curvature of what lies inside
  };

  Cost(Dimensions dimensions, Traits traits) : dimensions_(dimensions), traits_(traits) {}
  virtual ~Cost() = default;
  const Dimensions& dimensions() const { return dimensions_; }
  const Traits& traits() const { return traits_; }

  virtual void evaluate(const Stretch& stretch, double* values) const = 0;
  // A row of the gradient for each point, and `size()` rows of the Hessian for as many points as
  // there is room for. Rows are as wide as a point. By default, central differences.
  virtual void expand(const Stretch& stretch, Rows<double> gradients, Rows<double> hessians) const;

 private:
  Dimensions dimensions_;
  Traits traits_;
};

// The dynamics of an environment's physical state, without noise and with unclipped controls.
class Physics : public Dynamics {
 public:
  Physics(Dimensions dimensions, Traits traits, Spaces spaces, std::vector<Index> angles)
      : Dynamics(dimensions, traits), spaces_(std::move(spaces)), angles_(std::move(angles)) {}

  const Spaces& spaces() const { return spaces_; }
  // The states that mean the same after a whole turn.
  const std::vector<Index>& angles() const { return angles_; }
  virtual void observe(Rows<const double> points, Rows<double> observations) const = 0;
  // Minus the reward. It has no terminal part.
  virtual std::shared_ptr<const Cost> cost() const = 0;
  // The same as data, on the observation, if it has that form.
  virtual std::optional<Reward> reward() const { return std::nullopt; }

 private:
  Spaces spaces_;
  std::vector<Index> angles_;
};

}  // namespace policysearch
