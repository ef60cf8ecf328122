// Planning, through the C++ interface.
#include <benchmark/benchmark.h>

#include <chrono>
#include <cmath>

#include "policysearch/control/ddp.hpp"
#include "policysearch/env/native.hpp"

namespace policysearch {
namespace {

std::vector<double> hovering() { return {1, -1, 0.5, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}; }

// The quadrotor is pushed at every step, so the plan never settles.
void mpc_step(benchmark::State& state) {
  const Physics& physics = *native_task("policysearch/Quadrotor-v0").physics;
  const auto cost = physics.cost();
  Mpc mpc(physics, *cost, 30, Limits::of(physics.spaces().action));
  ThreadPool pool;
  Random random(0, Purpose::kDynamics);
  Table<double> point(1, physics.dimensions().width());
  std::ranges::copy(hovering(), point[0]);
  std::vector<double> times;
  for ([[maybe_unused]] auto iteration : state) {
    const auto start = std::chrono::steady_clock::now();
    std::ranges::copy(mpc({point[0], 14}, pool), point[0] + 14);
    times.push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
            .count());
    physics.step(point.view(), point.view());
    for (Index i = 7; i < 13; ++i) point[0][i] += 0.2 * random.normal();
  }
  std::ranges::sort(times);
  state.counters["median_us"] = times[times.size() / 2];
  state.counters["p99_us"] = times[times.size() * 99 / 100];
}
BENCHMARK(mpc_step)->Iterations(10'000)->UseRealTime();

// One iteration from hovering thrust, in memory that is in use already.
void ddp_by_horizon(benchmark::State& state) {
  const Physics& physics = *native_task("policysearch/Quadrotor-v0").physics;
  const auto cost = physics.cost();
  Table<double> guess(state.range(0), 4);
  std::ranges::fill(guess.flat(), 9.81 / 4);
  ThreadPool pool;
  Ddp solver(physics, *cost, guess.rows(), {}, {.iterations = 1});
  const std::vector<double> start = hovering();
  for ([[maybe_unused]] auto iteration : state) {
    solver.guess(guess.view());
    solver.solve(start, pool);
  }
  state.SetItemsProcessed(state.iterations() * guess.rows());
}
BENCHMARK(ddp_by_horizon)->Arg(100)->Arg(1000)->Arg(10'000)->UseRealTime();

}  // namespace
}  // namespace policysearch
