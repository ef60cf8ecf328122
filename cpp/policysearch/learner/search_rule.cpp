#include "policysearch/learner/search_rule.hpp"

namespace policysearch {

void SearchSpace::clip(std::span<double> point) const {
  for (std::size_t i = 0; i < low.size(); ++i)
    point[i] = std::min(std::max(point[i], low[i]), high[i]);
}

void SearchOptions::declare(OptionTable& table) {
  table.add("std", &spread, kPositive,
            "The starting spread of the parameters. By default it suits the policy's kind, or is 1 "
            "with no policy.");
  table.add(
      "min_std", &min_std, {0, 1, true},
      "The least spread, as a share of std. By default 0.01 with a policy, and 1e-12 without.");
  policy.declare(table);
  table.remove("initial_std");
  table.add("episodes_per_candidate", &episodes_per_candidate, kCount,
            "Scenarios that every candidate is run on.");
  table.add("gamma", &gamma, kFraction, "Discount factor.");
  declare_max_steps(table, max_steps);
  declare_num_envs(table, num_envs);
}

void SearchOptions::complete(const SearchSpace& space) {
  if (!min_std) min_std = space.is_noisy ? 1e-2 : 1e-12;
}

void SearchRule::covariance(Rows<double> matrix, ThreadPool& /*pool*/) const {
  std::ranges::fill(matrix.flat(), 0);
  for (Index i = 0; const double deviation : spread()) {
    matrix[i][i] = deviation * deviation;
    ++i;
  }
}

}  // namespace policysearch
