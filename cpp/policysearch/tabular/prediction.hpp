// Estimating a fixed policy's values from its episodes, by Monte Carlo or temporal differences.
#pragma once

#include "policysearch/env/environment.hpp"
#include "policysearch/policy/policy.hpp"

namespace policysearch {

struct PredictionOptions : FunctionOptions {
  std::string target = "v";
  std::string method = "td";
  Index episodes = 10'000;
  double gamma = 0.99;
  std::optional<double> learning_rate;
  std::optional<Index> max_steps;

  PredictionOptions() { kind = "tiles"; }
  void declare(OptionTable& table);
};

struct Prediction {
  Approximator values;  // one output for "v", and one for each action for "q"
  Index capped;         // episodes that had no time limit and were cut
};

Prediction predict(const Policy& policy, const Problem& problem, const PredictionOptions& options,
                   std::uint64_t seed, ThreadPool& pool);

}  // namespace policysearch
