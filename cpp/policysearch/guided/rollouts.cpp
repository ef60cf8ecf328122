#include "policysearch/guided/rollouts.hpp"

#include <cmath>
#include <numeric>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/statistics.hpp"

namespace policysearch {

Rollouts::Rollouts(const World& world, Rows<const double> starts)
    : Rollouts(world, starts,
               [&](Index, Rows<const double>, Rows<const double> seen, Rows<double> chosen) {
                 world.policy.policy().act(seen, chosen);
               }) {}

Rollouts::Rollouts(const World& world, Rows<const double> starts, Choose choose)
    : points((world.horizon + 1) * starts.rows, world.dynamics.dimensions().width()),
      observations(world.horizon * starts.rows, world.policy.policy().spaces().observation.size()),
      actions(world.horizon * starts.rows, world.dynamics.dimensions().controls),
      costs(starts.rows, world.horizon) {
  const auto [n, m] = world.dynamics.dimensions();
  const Index horizon = world.horizon;
  const auto at = [&](Index t) { return Range{0, points.rows()}.piece(t, count()); };
  for (Index i = 0; i < count(); ++i) copy_row(starts[i], n, points[i]);
  for (Index t = 0; t < horizon; ++t) {
    if (t % 32 == 0) poll_interrupt();
    const Range now = at(t);
    world.policy.observe(points.slice(now), observations.slice(now));
    choose(t, points.slice(now), observations.slice(now), actions.slice(now));
    for (Index row = now.begin; row < now.end; ++row) {
      for (Index j = 0; j < m; ++j) points[row][n + j] = world.limits.clip(j, actions[row][j]);
    }
    world.dynamics.step(points.slice(now), points.slice(at(t + 1)));
  }

  Table<double> one(horizon + 1, points.columns());
  for (Index i = 0; i < count(); ++i) {
    for (Index t = 0; t <= horizon; ++t) copy_row(points[t * count() + i], one.columns(), one[t]);
    double terminal = NAN;
    if (all_finite(one.flat())) {
      world.cost.evaluate({one.slice({0, horizon})}, costs[i]);
      world.cost.evaluate({one.slice({horizon, horizon + 1}), horizon, true}, &terminal);
    }
    costs[i][horizon - 1] += terminal;
  }
}

double Rollouts::total_cost() const {
  const double total = std::reduce(costs.flat().begin(), costs.flat().end());
  return std::isfinite(total) ? total : HUGE_VAL;
}

}  // namespace policysearch
