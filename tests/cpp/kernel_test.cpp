// The SIMD kernels against plain loops. Python's tests do more, but these run wherever the core
// does, under an emulator too.
#include <gtest/gtest.h>

#include <cmath>

#include "policysearch/env/dynamics.hpp"
#include "policysearch/env/native.hpp"
#include "policysearch/estimate/score.hpp"

namespace policysearch {
namespace {

Space cube(Index size) { return Space::box(std::vector(size, -1.0), std::vector(size, 1.0)); }

void fill_normal(std::span<double> values, double spread, Random& random) {
  for (double& value : values) value = static_cast<float>(spread * random.normal());
}

// With the constant left out.
double plain_log_prob(const PolicyOptions& options, std::span<const double> parameters,
                      std::span<const double> observation, std::span<const double> action) {
  std::vector<double> units(observation.begin(), observation.end());
  Sizes widths = options.hidden;
  widths.push_back(std::ssize(action));
  const double* weight = parameters.data();
  for (std::size_t layer = 0; layer < widths.size(); ++layer) {
    for (double& unit : layer > 0 ? std::span(units) : std::span<double>())
      unit = options.activation == "tanh" ? std::tanh(unit) : std::max(unit, 0.0);
    units.push_back(1);
    std::vector<double> sums(widths[layer]);
    for (const double unit : units) {
      for (double& sum : sums) sum += unit * *weight++;
    }
    units = sums;
  }
  double total = 0;
  for (std::size_t i = 0; i < action.size(); ++i)
    total -= weight[i] + std::pow((action[i] - units[i]) / std::exp(weight[i]), 2) / 2;
  return total;
}

TEST(Kernels, GiveANetworksDensityAndItsGradientAtAnySize) {
  Random random(0, Purpose::kShuffle);
  ThreadPool pool(2);
  for (int trial = 0; trial < 24; ++trial) {
    PolicyOptions options;
    options.hidden = {1 + random.below(70), 1 + random.below(70)};
    options.activation = trial % 2 == 0 ? "tanh" : "relu";
    Table<double> seen(1 + random.below(trial % 3 == 0 ? 3 : 150), 1 + random.below(20));
    Table<double> taken(seen.rows(), 1 + random.below(5));
    Policy policy({cube(seen.columns()), cube(taken.columns())}, options, 0);
    std::vector<double> parameters(policy.approximator().size()), direction = parameters;
    for (const std::span<double> values :
         {std::span(parameters), std::span(direction), seen.flat(), taken.flat()}) {
      fill_normal(values, 0.2, random);
    }
    policy.approximator().assign(parameters);

    std::vector<double> log_probs(seen.rows()), gradient(parameters.size());
    policy.log_prob(seen.view(), taken.view(), log_probs.data());
    mean_weighted_score(policy, seen.view(), taken.view(), std::vector(seen.rows(), 1.0), gradient,
                        pool);
    constexpr double kStep = 1e-8;
    std::vector<double> moved = parameters;
    double slope = 0, plain_slope = 0;
    for (std::size_t i = 0; i < moved.size(); ++i) {
      moved[i] += kStep * direction[i];
      slope += gradient[i] * direction[i];
    }
    for (Index row = 0; row < seen.rows(); ++row) {
      const auto at = [&](const std::vector<double>& point) {
        return plain_log_prob(options, point, seen.slice({row, row + 1}).flat(),
                              taken.slice({row, row + 1}).flat());
      };
      const double constant = 0.5 * std::log(2 * std::numbers::pi) * taken.columns();
      ASSERT_NEAR(log_probs[row], at(parameters) - constant, 2e-5);
      plain_slope += (at(moved) - at(parameters)) / kStep / seen.rows();
    }
    EXPECT_GT(std::abs(plain_slope), 1e-3);
    EXPECT_NEAR(slope, plain_slope, 1e-4);
  }
}

TEST(Kernels, StepInPacketsOfFloatsAsInDoublesAndDifferentiateExactly) {
  constexpr Index kCount = 19;
  for (const NativeTask& task : native_tasks()) {
    if (!task.physics) continue;
    const auto [n, m] = task.physics->dimensions();
    const auto environment = task.make(task, kCount);
    environment->reset({0, 0, kCount, Restart::kNever});
    Table<double> points(kCount, task.physics->dimensions().width()), next = points;
    for (Index i = 0; i < kCount; ++i) {
      environment->read_state(i, points[i]);
      std::fill_n(points[i] + n, m, 0.25);
      std::fill_n(environment->data().actions[i], m, 0.25);
    }
    environment->step({0, kCount});
    task.physics->step(points.view(), next.view());
    Table<double> exact(kCount * n, points.columns()), differences = exact;
    task.physics->linearize(points.view(), exact.view());
    task.physics->Dynamics::linearize(points.view(), differences.view());
    std::vector<double> state(n);
    for (Index i = 0; i < kCount; ++i) {
      environment->read_state(i, state.data());
      for (Index k = 0; k < n; ++k) ASSERT_NEAR(state[k], next[i][k], 1e-4) << task.id;
    }
    for (std::size_t i = 0; i < exact.flat().size(); ++i)
      ASSERT_NEAR(exact.flat()[i], differences.flat()[i], 1e-5) << task.id;
  }
}

}  // namespace
}  // namespace policysearch
