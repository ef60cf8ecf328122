#include "policysearch/guided/guide.hpp"

#include <cmath>
#include <numbers>

#include "policysearch/base/linear_algebra.hpp"

namespace policysearch {

PolicyAtPoints::PolicyAtPoints(const Policy& policy, Dimensions dimensions, const Physics* physics,
                               std::vector<double> spreads)
    : policy_(policy), dimensions_(dimensions), physics_(physics), steps_(std::move(spreads)) {
  // Wide enough for single precision, and to span the tiles or kinks of a policy.
  for (double& step : steps_) step = 0.02 * (step > 0 ? step : 1);
}

double PolicyAtPoints::deviation(Index j) const {
  const float log_std = policy_.approximator().parameters().end()[j - dimensions_.controls];
  return policy_.action_map().scale(j) * std::exp(double{log_std});
}

void PolicyAtPoints::observe(Rows<const double> points, Rows<double> observations) const {
  if (physics_ != nullptr) physics_->observe(points, observations);
  for (Index row = 0; physics_ == nullptr && row < points.rows; ++row)
    copy_row(points[row], observations.columns, observations[row]);
  // A rollout that has run away is thrown out later. Until then the policy must see numbers.
  for (double& value : observations.flat()) value = std::isfinite(value) ? value : 0;
}

void PolicyAtPoints::act(Rows<const double> points, Rows<double> actions) const {
  const ScratchRows observations(points.rows, policy_.spaces().observation.size());
  const ScratchRows chosen(points.rows, dimensions_.controls);
  observe(points, observations);
  policy_.act(observations, chosen);
  for (Index row = 0; row < points.rows; ++row) copy_row(chosen[row], chosen.columns, actions[row]);
}

void PolicyAtPoints::linearize(Rows<const double> points, Rows<double> gains) const {
  differentiate([this](Rows<const double> at, Rows<double> actions) { act(at, actions); },
                dimensions_.states, dimensions_.controls, points, gains, steps_);
}

void Departure::residuals(const Stretch& stretch, Rows<double> residuals) const {
  const auto [n, m] = dimensions();
  policy_.act(stretch.points, residuals);
  for (Index j = 0; j < m; ++j) {
    const double scale = 1 / policy_.deviation(j);
    for (Index row = 0; row < residuals.rows; ++row)
      residuals[row][j] = scale * (residuals[row][j] - stretch.points[row][n + j]);
  }
}

void Departure::linearize(const Stretch& stretch, Rows<double> jacobians) const {
  const auto [n, m] = dimensions();
  policy_.linearize(stretch.points, jacobians);
  for (Index j = 0; j < m; ++j) {
    const double scale = 1 / policy_.deviation(j);
    for (Index row = j; row < jacobians.rows; row += m) {
      for (Index i = 0; i < n; ++i) jacobians[row][i] *= scale;
      jacobians[row][n + j] = -scale;
    }
  }
}

std::optional<Guide> Guide::around(Plan plan, double temperature, double length,
                                   const Limits& limits, ThreadPool& pool) {
  const Index m = plan.dimensions.controls;
  Guide guide(std::move(plan), temperature, length, limits);
  for (double& value : guide.factors_.flat()) value /= temperature;
  for (Index t = 0; t < guide.factors_.rows(); ++t) {
    if (!cholesky({guide.factors_[t], m, m}, pool)) return std::nullopt;
  }
  return guide;
}

void Guide::mean(Index t, const double* point, double* control) const {
  for (Index j = 0; j < plan_.dimensions.controls; ++j)
    control[j] = limits_.clip(j, plan_.control(t, j, point, length_));
}

// The mean plus L⁻ᵀ z.
void Guide::sample(Index t, const double* point, Random& random, double* control) const {
  const Index m = plan_.dimensions.controls;
  const ScratchRows noise(1, m);
  mean(t, point, control);
  for (Index j = m - 1; j >= 0; --j) {
    double rest = random.normal();
    for (Index i = j + 1; i < m; ++i) rest -= factors_[t][i * m + j] * noise.data[i];
    control[j] += noise.data[j] = rest / factors_[t][j * m + j];
  }
}

double Guide::log_density(Index t, const double* point, const double* control) const {
  const Index m = plan_.dimensions.controls;
  const ScratchRows middle(1, m);
  mean(t, point, middle.data);
  double total = log_determinant(t);
  for (Index j = 0; j < m; ++j) {
    double white = 0;
    for (Index i = j; i < m; ++i) white += factors_[t][i * m + j] * (control[i] - middle.data[i]);
    total += white * white + std::log(2 * std::numbers::pi);
  }
  return -total / 2;
}

double Guide::log_determinant(Index t) const {
  const Index m = plan_.dimensions.controls;
  double total = 0;
  for (Index j = 0; j < m; ++j) total -= 2 * std::log(factors_[t][j * m + j]);
  return total;
}

void Guide::teach(Index t, const double* observation, const double* target,
                  const PolicyAtPoints& policy, Lessons& lessons) const {
  const ActionMap& map = policy.policy().action_map();
  const Index m = plan_.dimensions.controls;
  const Index row = lessons.size();
  lessons.observations.append({observation, 1, lessons.observations.columns()});
  lessons.targets.resize(row + 1);
  map.to_own({target, 1, m}, lessons.targets.slice({row, row + 1}));
  // Near an unstable point Q_uu can be so large that a few lessons would drown the rest.
  const double* curvature = plan_.feedback.curvatures[t];
  double scale = 1 / temperature_;
  for (Index j = 0; j < m; ++j) {
    const double narrowest = std::min(0.05 * map.scale(j), 0.8 * policy.deviation(j));
    scale = std::min(scale, 1 / (narrowest * narrowest * curvature[j * m + j]));
  }
  lessons.precisions.resize(row + 1);
  for (Index i = 0; i < m * m; ++i)
    lessons.precisions[row][i] =
        static_cast<float>(scale * curvature[i] * map.scale(i / m) * map.scale(i % m));
}

}  // namespace policysearch
