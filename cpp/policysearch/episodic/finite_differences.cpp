// Finite differences (Peters and Schaal 2008): the gradient is the least-squares fit of the changes
// in return to the perturbations, taken on both sides of the mean. The step along it has a set
// length.
#include <cmath>

#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/episodic/distribution_rule.hpp"
#include "policysearch/episodic/rules.hpp"
#include "policysearch/learner/search_learner.hpp"

namespace policysearch {
namespace {

struct DifferenceOptions : DistributionOptions {
  double learning_rate = 1;
  double adaptation = 0.2;

  DifferenceOptions() { covariance = "isotropic"; }

  void declare(OptionTable& table) {
    table.add("learning_rate", &learning_rate, kNonNegative,
              "The step size, in spreads of the search.");
    StepControl::declare(table, adaptation);
    DistributionOptions::declare(table);
    table.remove("covariance");
  }

  void complete(const SearchSpace& space) {
    DistributionOptions::complete(space, std::clamp<Index>(4 * space.size(), 32, 256), 0);
  }
};

class FiniteDifferences final : public DistributionRule {
 public:
  using Options = DifferenceOptions;

  FiniteDifferences(const SearchSpace& space, const Options& options, std::uint64_t seed)
      : DistributionRule(space, options, seed, true), options_(options), control_(space.size()) {}

  void persist(const Archive& archive) override {
    DistributionRule::persist(archive);
    control_.persist(archive);
  }

 private:
  std::vector<double> update(Generation& generation, ThreadPool& pool) override {
    constexpr double kRidge = 1e-2;
    limit_outliers(generation.scores);
    const std::vector<double> changes = pair_differences(generation.scores);
    std::vector<double> gradient = generation.z.rows > search_.size()
                                       ? least_squares(generation.z, changes, pool)
                                       : ridge_regression(generation.z, changes, kRidge, pool);
    const double length = std::sqrt(dot(gradient, gradient));
    for (double& slope : gradient) slope = length > 0 ? options_.learning_rate * slope / length : 0;
    search_.shift(gradient, pool);
    control_.adapt(gradient, options_.adaptation, min_std(), search_.scale);
    return {};
  }

  Options options_;
  StepControl control_;
};

}  // namespace

Algorithm finite_differences() {
  return search_algorithm<FiniteDifferences>(
      "FiniteDifferences", "Steps along a gradient fitted to small perturbations.");
}

}  // namespace policysearch
