#include "policysearch/guided/guess.hpp"

#include <cmath>
#include <optional>

namespace policysearch {
namespace {

// A cost, as it is from some step on.
class Later final : public Cost {
 public:
  Later(const Cost& cost, Index first)
      : Cost(cost.dimensions(), cost.traits()), cost_(cost), first_(first) {}

  void evaluate(const Stretch& stretch, double* values) const override {
    cost_.evaluate(moved(stretch), values);
  }
  void expand(const Stretch& stretch, Rows<double> gradients,
              Rows<double> hessians) const override {
    cost_.expand(moved(stretch), gradients, hessians);
  }

 private:
  Stretch moved(const Stretch& stretch) const {
    return {stretch.points, first_ + stretch.first, stretch.terminal};
  }

  const Cost& cost_;
  Index first_;
};

// Each value is held for a while, since quick noise moves a system nowhere.
void fill_at_random(const ActionMap& map, Random& random, Rows<double> controls) {
  constexpr Index kPieces = 6;
  std::vector<float> own(controls.columns);
  for (Index t = 0; t < controls.rows; ++t) {
    if (t % ceil_div(controls.rows, kPieces) == 0)
      std::ranges::generate(own, [&] { return static_cast<float>(random.normal()); });
    map.to_valid({own.data(), 1, controls.columns}, controls.slice({t, t + 1}));
  }
}

}  // namespace

Table<double> WindowSearch::controls(const Rollouts::World& world, std::span<const double> start,
                                     Random random, Index& model_steps, ThreadPool& pool) const {
  const auto [n, m] = world.dynamics.dimensions();
  Table<double> controls(world.horizon, m);
  std::vector<double> state(start.begin(), start.end());
  Index planned = 0;
  for (Index first = 0; planned < world.horizon;) {
    const Index steps = std::min(window, world.horizon - first);
    const Later cost(world.cost, first);
    Ddp solver(world.dynamics, cost, steps, world.limits, effort);
    std::optional<Plan> best;
    const auto try_from = [&](const Table<double>& guess) {
      solver.guess(guess.view());
      const Plan& plan = solver.solve(state, pool);
      model_steps += plan.model_steps;
      if (plan.stop != Stop::kNotFinite && (!best || plan.cost < best->cost)) best = plan;
    };

    Table<double> guess =
        Rollouts({world.dynamics, cost, world.limits, world.policy, steps}, {state.data(), 1, n})
            .actions;
    model_steps += steps;
    try_from(guess);
    if (planned > first) {
      for (Index t = 0; t < steps; ++t)
        copy_row(controls[std::min(first + t, planned - 1)], m, guess[t]);
      try_from(guess);
    }
    for (Index restart = 0; restart < restarts; ++restart) {
      fill_at_random(world.policy.policy().action_map(), random, guess.view());
      try_from(guess);
    }
    if (!best) break;

    for (Index t = 0; t < steps; ++t) copy_row(best->points[t] + n, m, controls[first + t]);
    planned = first + steps;
    first += ceil_div(steps, 2);
    copy_row(best->points[ceil_div(steps, 2)], n, state.data());
  }
  return controls;
}

}  // namespace policysearch
