// The network kernels and the optimiser, on one core.
#include <benchmark/benchmark.h>

#include "policysearch/function/mlp.hpp"
#include "policysearch/optimize/optimizer.hpp"

namespace policysearch {
namespace {

// Arguments: inputs, the width of two hidden layers, and samples.
void network(benchmark::State& state, const std::string& activation, bool backward) {
  const Mlp mlp(state.range(0), {state.range(1), state.range(1)}, 1, activation);
  const Index size = mlp.shape().parameters;
  Buffer<float> parameters(size);
  Buffer<float> gradient(size);
  Random random(0, Purpose::kPolicyStart);
  mlp.initialize(parameters.data(), random, 1);
  Pass pass(mlp, state.range(2));
  std::ranges::generate(pass.inputs.flat(), [&] { return static_cast<float>(random.normal()); });
  std::ranges::fill(pass.output_gradient.flat(), 1.0F);
  for ([[maybe_unused]] auto iteration : state) {
    mlp.forward(parameters.data(), pass);
    if (backward) mlp.backward(parameters.data(), pass, gradient.data());
    benchmark::ClobberMemory();
  }
  // The first layer needs no gradient by its inputs.
  const Index products = backward ? 3 * size - state.range(0) * state.range(1) : size;
  state.counters["FLOP"] = {static_cast<double>(2 * products * pass.count),
                            benchmark::Counter::kIsIterationInvariantRate};
}

void shapes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"inputs", "width", "samples"});
  for (const Index samples : {1, 8, 16, 64}) benchmark->Args({3, 64, samples});
  benchmark->Args({3, 48, 64})->Args({3, 100, 64})->Args({300, 64, 64})->Args({3, 256, 64});
}

BENCHMARK_CAPTURE(network, tanh_forward, "tanh", false)->Apply(shapes);
BENCHMARK_CAPTURE(network, tanh_both_ways, "tanh", true)->Apply(shapes);
BENCHMARK_CAPTURE(network, relu_both_ways, "relu", true)->Apply(shapes);

void adam(benchmark::State& state) {
  Buffer<float> parameters(state.range(0));
  const Buffer<float> gradient(state.range(0), 0.01F);
  Optimizer optimizer("adam", state.range(0), 0.5);
  for ([[maybe_unused]] auto iteration : state) optimizer.ascend(parameters, gradient, 1e-3);
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(adam)->Arg(4481)->Arg(67073);

}  // namespace
}  // namespace policysearch
