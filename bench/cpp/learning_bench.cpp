// Environments, estimates and whole learners, through the C++ interface.
#include <benchmark/benchmark.h>

#include <cmath>

#include "policysearch/env/native.hpp"
#include "policysearch/estimate/fisher.hpp"
#include "policysearch/estimate/returns.hpp"
#include "policysearch/learner/search_learner.hpp"
#include "policysearch/registry.hpp"

namespace policysearch {
namespace {

void step(benchmark::State& state, const std::string& id) {
  const Index count = state.range(0);
  const auto environment = native_task(id).problem().make(count);
  environment->reset({0, 0, count, Restart::kSameStep});
  for ([[maybe_unused]] auto iteration : state) environment->step({0, count});
  state.SetItemsProcessed(state.iterations() * count);
}
BENCHMARK_CAPTURE(step, cartpole, "CartPole-v1")->Arg(1)->Arg(1024);
BENCHMARK_CAPTURE(step, pendulum, "Pendulum-v1")->Arg(1)->Arg(1024);
BENCHMARK_CAPTURE(step, acrobot, "Acrobot-v1")->Arg(1)->Arg(1024);

void advantages(benchmark::State& state) {
  const Table<double> values(state.range(0), state.range(1));
  const Table<std::uint8_t> outcomes(state.range(0), state.range(1));
  Table<double> result = values;
  for ([[maybe_unused]] auto iteration : state) {
    generalized_advantages(values.view(), values.view(), values.view(), outcomes.view(), 0.99, 0.95,
                           result.view());
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations() * state.range(0) * state.range(1));
}
BENCHMARK(advantages)->ArgNames({"steps", "environments"})->Args({8192, 1})->Args({128, 64});

// Arguments: the width of two hidden layers, and whether to form the matrix.
void fisher(benchmark::State& state) {
  PolicyOptions options;
  options.hidden = {state.range(0), state.range(0)};
  const Policy policy(native_task("Pendulum-v1").spaces, options, 0);
  const Index size = policy.approximator().size();
  Table<float> inputs(4096, 3);
  Random random(0, Purpose::kShuffle);
  for (float& input : inputs.flat()) input = static_cast<float>(random.normal());
  const std::vector<double> vector(size, 1);
  Table<double> result(state.range(1) != 0 ? size : 1, size);
  ThreadPool pool;
  FisherProduct product;
  for ([[maybe_unused]] auto iteration : state) {
    if (state.range(1) != 0) {
      fisher_matrix(policy, inputs.view(), result.view(), pool);
    } else {
      product.compute(policy, inputs.view(), vector, result.flat(), pool);
    }
  }
  state.SetItemsProcessed(state.iterations() * inputs.rows());
}
BENCHMARK(fisher)
    ->ArgNames({"width", "dense"})
    ->Args({8, 1})
    ->Args({29, 1})
    ->Args({64, 0})
    ->UseRealTime();

void cma_generation(benchmark::State& state) {
  Setup setup{};
  setup.search.mean.assign(state.range(0), 1);
  const auto learner = make_learner("cmaes", setup);
  auto& search = static_cast<SearchLearner&>(*learner);
  std::vector<double> returns;
  for ([[maybe_unused]] auto iteration : state) {
    const Rows<const double> candidates = search.ask();
    returns.resize(candidates.rows);
    for (Index row = 0; row < candidates.rows; ++row)
      returns[row] = std::cos(1e9 * candidates[row][0]) - std::abs(candidates[row][1]);
    search.tell(returns);
  }
}
BENCHMARK(cma_generation)->Arg(20)->Arg(100)->Arg(500)->Iterations(300)->UseRealTime();

void hand_off(benchmark::State& state) {
  ThreadPool pool(2);
  std::atomic<Index> arrived = 0;
  for ([[maybe_unused]] auto iteration : state) {
    // Each task waits for the other, so that the caller cannot do both.
    pool.run(2, [&](Index) {
      for (const Index both = round_up(++arrived, 2); arrived < both;) {
      }
    });
  }
}
BENCHMARK(hand_off)->UseRealTime();

void learn(benchmark::State& state, const std::string& algorithm, const Options& options) {
  const auto learner = make_learner(algorithm, {native_task("Pendulum-v1").problem(), options});
  for ([[maybe_unused]] auto iteration : state) learner->iterate();
  state.SetItemsProcessed(learner->steps());
}

Options ppo(Index environments, Index steps, Index batch, Index epochs) {
  return {{"num_envs", environments},
          {"rollout_steps", steps},
          {"batch_size", batch},
          {"epochs", epochs}};
}
BENCHMARK_CAPTURE(learn, ppo_wide, "ppo", ppo(64, 128, 2048, 4))->UseRealTime();
BENCHMARK_CAPTURE(learn, ppo_narrow, "ppo", ppo(1, 2048, 64, 10))->UseRealTime();
BENCHMARK_CAPTURE(learn, es_linear, "pgpe", {{"population", Index{256}}})->UseRealTime();
BENCHMARK_CAPTURE(learn, es_mlp, "pgpe",
                  {{"population", Index{256}}, {"policy", "mlp"}, {"hidden", Sizes{32, 32}}})
    ->UseRealTime();
BENCHMARK_CAPTURE(learn, online_actor_critic, "actorcritic", {{"num_envs", Index{1}}})
    ->UseRealTime();

// A new learner with its defaults, for a tenth of its budget, as in bench/sweep.py.
void short_run(benchmark::State& state, const Algorithm& algorithm) {
  const auto make = [&](const char* task) {
    return make_learner(algorithm.name, {native_task(task).problem()});
  };
  Index steps = 0;
  for ([[maybe_unused]] auto iteration : state) {
    state.PauseTiming();
    std::unique_ptr<Learner> learner;
    try {
      learner = make(algorithm.kind == Algorithm::kModel ? "policysearch/CartPoleSwingUp-v0"
                                                         : "Pendulum-v1");
    } catch (const std::invalid_argument&) {
      learner = make("CartPole-v1");
    }
    state.ResumeTiming();
    while (learner->steps() < algorithm.default_steps / 10) learner->iterate();
    steps += learner->steps();
  }
  state.SetItemsProcessed(steps);
}

[[maybe_unused]] const bool kShortRuns = [] {
  for (const Algorithm& algorithm : algorithms()) {
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library keeps it
    benchmark::RegisterBenchmark(("short_run/" + algorithm.name).c_str(), short_run, algorithm)
        ->UseRealTime();
  }
  return true;
}();

}  // namespace
}  // namespace policysearch
