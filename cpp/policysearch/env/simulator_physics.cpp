// Any Simulator as Physics. It has no noise, and each step starts from the memory of the traits.
#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/env/dynamics.hpp"
#include "policysearch/env/simulator.hpp"

namespace policysearch {
namespace {

using SharedSimulator = std::shared_ptr<const Simulator>;

Dimensions dimensions_of(const Simulator& simulator) {
  return {simulator.traits().states, simulator.traits().spaces.action.size()};
}

// A simulator's row for the state in a point, and then its noise.
class NominalRow : public ScratchRows {
 public:
  NominalRow(const Simulator& simulator, const double* point)
      : ScratchRows(1, simulator.row_size() + simulator.traits().step_noise) {
    const Simulator::Traits& traits = simulator.traits();
    std::fill_n(std::ranges::copy(traits.memory, std::copy_n(point, traits.states, data)).out,
                traits.step_noise, 0);
  }
};

// Returns the cost. A plan may stray to where physics is unstable, and NaN tells it so.
double step_from(const Simulator& simulator, const double* point, double* next) {
  const Index states = simulator.traits().states;
  const NominalRow row(simulator, point);
  const Simulator::Inputs inputs{point + states, point + states, row.data + simulator.row_size()};
  if (simulator.traits().costly) poll_interrupt();
  double cost = NAN;
  try {
    cost = -simulator.step(row.data, inputs, nullptr).reward;
  } catch (const NumericalError&) {
    std::fill_n(row.data, states, NAN);
  }
  if (next != nullptr) copy_row(row.data, states, next);
  return cost;
}

// The cost near one point, with the next state taken as linear.
class TangentCost final : public Cost {
 public:
  TangentCost(const Simulator& simulator, const double* point, const double* next,
              Rows<const double> jacobian)
      : Cost(dimensions_of(simulator), {}),
        simulator_(simulator),
        point_(point),
        next_(next),
        jacobian_(jacobian) {}

  void evaluate(const Stretch& stretch, double* values) const override {
    const Index states = dimensions().states;
    for (Index row = 0; row < stretch.points.rows; ++row) {
      const double* point = stretch.points[row];
      const NominalRow from(simulator_, point);
      const NominalRow to(simulator_, next_);
      for (Index j = 0; j < dimensions().size(); ++j) {
        for (Index i = 0; point[j] != point_[j] && i < states; ++i)
          to.data[i] += jacobian_[i][j] * (point[j] - point_[j]);
      }
      values[row] = -simulator_.reward_between(from.data, point + states, to.data).value_or(NAN);
    }
  }

 private:
  const Simulator& simulator_;
  const double* point_;
  const double* next_;
  Rows<const double> jacobian_;
};

class SimulatorCost final : public Cost {
 public:
  explicit SimulatorCost(SharedSimulator simulator)
      : Cost(dimensions_of(*simulator), {.gauss_newton = simulator->traits().costly}),
        simulator_(std::move(simulator)) {}

  void evaluate(const Stretch& stretch, double* values) const override {
    for (Index row = 0; row < stretch.points.rows; ++row)
      values[row] = stretch.terminal ? 0 : step_from(*simulator_, stretch.points[row], nullptr);
  }

  // Second differences would take a step for each pair of axes. Those of the tangent take none.
  void expand(const Stretch& stretch, Rows<double> gradients,
              Rows<double> hessians) const override {
    const Index states = dimensions().states, size = dimensions().size();
    const NominalRow first(*simulator_, stretch.points[0]);
    if (stretch.terminal ||
        !simulator_->reward_between(first.data, stretch.points[0] + states, first.data)) {
      return Cost::expand(stretch, gradients, hessians);
    }
    const auto next_and_cost = [&](Rows<const double> points, Rows<double> results) {
      for (Index row = 0; row < points.rows; ++row)
        results[row][states] = step_from(*simulator_, points[row], results[row]);
    };
    const ScratchRows jacobian(states + 1, gradients.columns);
    const ScratchRows next(1, states);
    std::ranges::fill(jacobian.flat(), 0);
    for (Index row = 0; row < stretch.points.rows; ++row) {
      const Rows<const double> point = stretch.points.slice({row, row + 1});
      differentiate(next_and_cost, size, states + 1, point, jacobian);
      if ((row + 1) * size <= hessians.rows) {
        step_from(*simulator_, point.data, next.data);
        TangentCost(*simulator_, point.data, next.data, jacobian)
            .expand({point}, gradients.slice({row, row + 1}),
                    hessians.slice({row * size, (row + 1) * size}));
      }
      std::copy_n(jacobian[states], gradients.columns, gradients[row]);
    }
  }

 private:
  SharedSimulator simulator_;
};

class SimulatorPhysics final : public Physics {
 public:
  explicit SimulatorPhysics(SharedSimulator simulator)
      : Physics(dimensions_of(*simulator), {.costly = simulator->traits().costly},
                simulator->traits().spaces, simulator->traits().angles),
        simulator_(std::move(simulator)) {}

  void step(Rows<const double> points, Rows<double> next) const override {
    for (Index row = 0; row < points.rows; ++row) step_from(*simulator_, points[row], next[row]);
  }

  void observe(Rows<const double> points, Rows<double> observations) const override {
    for (Index row = 0; row < points.rows; ++row)
      simulator_->observe(NominalRow(*simulator_, points[row]).data, observations[row]);
  }

  std::shared_ptr<const Cost> cost() const override {
    return std::make_shared<SimulatorCost>(simulator_);
  }

 private:
  SharedSimulator simulator_;
};

}  // namespace

std::shared_ptr<const Physics> simulated_physics(const SharedSimulator& simulator) {
  return std::make_shared<SimulatorPhysics>(simulator);
}

}  // namespace policysearch
