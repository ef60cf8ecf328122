// The two sides of guided policy search: controllers for one start each, and the policy as they see
// it.
#pragma once

#include "policysearch/control/linear_quadratic.hpp"
#include "policysearch/control/plan.hpp"
#include "policysearch/estimate/imitation.hpp"

namespace policysearch {

// A policy as a function of points. They hold the physical state if there is `physics`, and
// otherwise the observation.
class PolicyAtPoints {
 public:
  // `spreads` say how far each state varies, and so how far apart to take differences.
  PolicyAtPoints(const Policy& policy, Dimensions dimensions, const Physics* physics,
                 std::vector<double> spreads);

  const Policy& policy() const { return policy_; }
  const Dimensions& dimensions() const { return dimensions_; }
  // Of action j, in the space's units.
  double deviation(Index j) const;
  void observe(Rows<const double> points, Rows<double> observations) const;
  // Its most likely actions, clipped.
  void act(Rows<const double> points, Rows<double> actions) const;
  // For each point, a row for each action. They are zero where it is clipped.
  void linearize(Rows<const double> points, Rows<double> gains) const;

 private:
  const Policy& policy_;
  Dimensions dimensions_;
  const Physics* physics_;
  std::vector<double> steps_;
};

// -log π(u | x), but for a constant.
class Departure final : public ResidualCost {
 public:
  explicit Departure(const PolicyAtPoints& policy)
      : ResidualCost(policy.dimensions()), policy_(policy) {}

 private:
  Index count(const Stretch& stretch) const override {
    return stretch.terminal ? 0 : dimensions().controls;
  }
  void residuals(const Stretch& stretch, Rows<double> residuals) const override;
  void linearize(const Stretch& stretch, Rows<double> jacobians) const override;

  const PolicyAtPoints& policy_;
};

// A plan as a linear-Gaussian controller, with the covariance temperature · Q_uu⁻¹.
class Guide {
 public:
  // `length` scales the plan's step k. Empty unless every Q_uu is positive definite.
  static std::optional<Guide> around(Plan plan, double temperature, double length,
                                     const Limits& limits, ThreadPool& pool);

  const Plan& plan() const { return plan_; }
  double temperature() const { return temperature_; }
  // It is clipped, and the samples about it are not.
  void mean(Index t, const double* point, double* control) const;
  void sample(Index t, const double* point, Random& random, double* control) const;
  double log_density(Index t, const double* point, const double* control) const;
  // Of the covariance.
  double log_determinant(Index t) const;
  // Adds a lesson, with this guide's precision at step t.
  void teach(Index t, const double* observation, const double* target, const PolicyAtPoints& policy,
             Lessons& lessons) const;

 private:
  Guide(Plan plan, double temperature, double length, Limits limits)
      : plan_(std::move(plan)),
        temperature_(temperature),
        length_(length),
        limits_(std::move(limits)),
        factors_(plan_.feedback.curvatures) {}

  Plan plan_;
  double temperature_;
  double length_;
  Limits limits_;
  Table<double> factors_;  // for each step, the L of the precision L Lᵀ
};

}  // namespace policysearch
