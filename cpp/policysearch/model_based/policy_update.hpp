// The ways to climb a predicted return.
#pragma once

#include "policysearch/base/options.hpp"
#include "policysearch/base/thread_pool.hpp"
#include "policysearch/optimize/lbfgs.hpp"

namespace policysearch {

struct UpdateOptions {
  std::string optimizer = "lbfgs";
  std::string gradient = "analytic";
  std::optional<Index> evaluations;
  double learning_rate = 0.03;

  void declare(OptionTable& table);
  void complete();
};

// Threads may call the objective at once.
Ascent maximize(Objective objective, std::span<const double> start, const UpdateOptions& options,
                std::uint64_t seed, ThreadPool& pool);

// The objective, with its gradient found as the options say.
double with_chosen_gradient(Objective objective, const UpdateOptions& options,
                            std::span<const double> point, std::span<double> gradient);

}  // namespace policysearch
