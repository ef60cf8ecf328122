// From returns to the weights of samples. None depends on the returns' shift or scale.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "policysearch/base/options.hpp"

namespace policysearch {

// The best becomes 0 and the worst -1; a failed trial is a little worse than any other. Empty if
// they are all equal, and so say nothing.
std::vector<double> relative_scores(std::span<const double> returns);

// Raises the scores that lie more than ten times as far below the best as the median does, so that
// a few disasters do not hide the differences among the rest.
void limit_outliers(std::span<double> scores);

// The samples, best first.
std::vector<Index> ranking(std::span<const double> scores);
// The weights that go with each rank. Samples that tie share theirs.
std::vector<double> by_rank(std::span<const double> scores, std::span<const double> rank_weights);

// exp(β · score), scaled to sum to 1.
std::vector<double> softmax(std::span<const double> scores, double beta);
// KL(weights ‖ uniform)
double divergence_from_uniform(std::span<const double> weights);

// How expectation maximisation turns a return into the probability of "success".
struct RewardTransformation {
  std::string kind = "exponential";
  double beta = 2;
  double elite_fraction = 0.25;

  void declare(OptionTable& table);
  // They sum to 1.
  std::vector<double> weights(std::vector<double> scores) const;
};

}  // namespace policysearch
