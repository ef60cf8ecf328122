// Dynamic movement primitives (Ijspeert et al. 2013), in the form of Park et al. (2008). With time
// s in durations and the phase x = exp(-8 s), each position follows
//   y'' = K (g - y - (g - y₀) x + f(s)) - 2 √K y',
// where f is a normalised sum of weighted bumps that ends with the duration. f is not scaled by
// g - y₀, so a movement whose goal is its start keeps its shape.
#pragma once

#include <vector>

#include "policysearch/base/thread_pool.hpp"
#include "policysearch/function/dense.hpp"
#include "policysearch/function/function.hpp"

namespace policysearch {

// The equation is linear, so y - y₀ is a sum of fixed responses: one for each weight, and a last
// one for g - y₀. Those coefficients, one row each, are a primitive's parameters.
class PrimitiveBasis {
 public:
  static constexpr Index kMaxBasis = 500;

  explicit PrimitiveBasis(Index basis);

  Index size() const { return responses_.columns() / 3; }
  // The responses at time `s`, or their first or second derivatives by it.
  void at(double s, Index derivative, std::span<double> responses) const;

  // Row i of `moved` is y - y₀ at `times[i]`, or a derivative of it.
  void move(Rows<const double> parameters, std::span<const double> times, Index derivative,
            Rows<double> moved) const;
  // The parameters that follow `moved` best in least squares, and end at its last row. Fitting the
  // positions themselves needs no derivatives of noisy data.
  Table<double> fit(std::span<const double> times, Rows<const double> moved,
                    ThreadPool& pool) const;

 private:
  Index points_;             // for each duration
  Table<double> responses_;  // a row for each point: positions, velocities, accelerations
};

// A primitive as a function of the step, counted from 0. It gives where to be after that step.
class Primitive final : public Function {
 public:
  Primitive(Index basis, double duration, std::vector<double> start);

  void forward(const float* parameters, Pass& pass) const override;
  void forward_each(const float* parameters, Pass& pass) const override;
  void backward(const float* parameters, Pass& pass, float* gradient) const override;
  void transform_outputs(float* parameters, double factor, double shift) const override;

 private:
  void fill_responses(Pass& pass) const;
  void add_start(Pass& pass) const;

  PrimitiveBasis basis_;
  double duration_;  // in steps
  std::vector<double> start_;
  Dense layer_;  // the response to the goal stands in the place of its row of ones
};

}  // namespace policysearch
