#include "policysearch/control/plan.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"

namespace policysearch {
namespace {

// For the Jacobian J of the observation, (JᵀJ)⁻¹ Jᵀ turns a change of observation into one of the
// state. What is not observed is taken to be as planned. Rows are [JᵀJ Jᵀ], and become [I that].
void invert_sensors(const Physics& physics, Rows<const double> point, Rows<double> system) {
  const Index n = system.rows;
  const Index observations = physics.spaces().observation.size();
  const ScratchRows jacobian(observations, n);
  differentiate([&](Rows<const double> at, Rows<double> seen) { physics.observe(at, seen); }, n,
                observations, point, jacobian);
  std::ranges::fill(system.flat(), 0);
  for (Index i = 0; i < n; ++i) {
    for (Index k = 0; k < observations; ++k) {
      system[i][n + k] = jacobian[k][i];
      for (Index j = 0; j < n; ++j) system[i][j] += jacobian[k][i] * jacobian[k][j];
    }
    system[i][i] += system[i][i] == 0 ? 1 : 1e-10 * system[i][i];
  }
  eliminate(system, 0, nullptr, system);
}

Spaces plain_spaces(Dimensions dimensions, const Limits& limits) {
  const auto unbounded = [](Index size) {
    return Space::box(std::vector(size, -HUGE_VAL), std::vector(size, HUGE_VAL));
  };
  return {unbounded(dimensions.states),
          limits.empty() ? unbounded(dimensions.controls) : Space::box(limits.low, limits.high)};
}

}  // namespace

Table<double> Plan::inverse_curvatures() const {
  const Index m = dimensions.controls;

  const ScratchRows system(m, padded(2 * m));
  Table<double> inverses(horizon(), m * m);
  for (Index t = 0; t < horizon(); ++t) {
    std::ranges::fill(system.flat(), 0);
    for (Index j = 0; j < m; ++j) {
      copy_row(feedback.curvatures[t] + j * m, m, system[j]);
      system[j][m + j] = 1;
    }
    if (!eliminate(system, 0, nullptr, system)) continue;
    for (Index j = 0; j < m; ++j) copy_row(system[j] + m, m, inverses[t] + j * m);
  }
  return inverses;
}

Policy Plan::policy(double temperature, const Limits& limits, const Physics* physics) const {
  if (stop == Stop::kNotFinite)
    fail("This plan is not finite, so it makes no policy. See its stop_reason.");
  if (!(temperature > 0 && temperature < HUGE_VAL))
    fail("temperature must be positive, but is ", temperature, ".");
  const auto [n, m] = dimensions;
  const Spaces spaces = physics != nullptr ? physics->spaces() : plain_spaces(dimensions, limits);
  const Index size = spaces.observation.size();
  const Table<double> inverses = inverse_curvatures();
  LinearSchedule schedule{Table<double>(horizon(), size), Table<double>(horizon(), m),
                          Table<double>(horizon() * m, size), Table<double>(horizon(), m)};
  if (physics != nullptr)
    physics->observe(points.slice({0, horizon()}), schedule.observations.view());
  const ScratchRows sensors(n, padded(n + size));
  for (Index t = 0; t < horizon(); ++t) {
    copy_row(points[t] + n, m, schedule.actions[t]);
    if (physics != nullptr) {
      invert_sensors(*physics, points.slice({t, t + 1}), sensors);
    } else {
      copy_row(points[t], n, schedule.observations[t]);
    }
    for (Index j = 0; j < m; ++j) {
      const double* gain = feedback.gains[t * m + j];
      double* seen = schedule.gains[t * m + j];
      schedule.spreads[t][j] = std::sqrt(temperature * inverses[t][j * m + j]);
      if (physics == nullptr) copy_row(gain, n, seen);
      for (Index i = 0; physics != nullptr && i < n; ++i) {
        for (Index k = 0; k < size; ++k) seen[k] += gain[i] * sensors[i][n + k];
      }
    }
  }
  return Policy::scheduled(spaces, schedule);
}

}  // namespace policysearch
