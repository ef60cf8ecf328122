// Policy gradients with parameter-based exploration (Sehnke et al. 2010), with symmetric sampling
// and step sizes in proportion to σ². For each pair, at ε = σ z and -ε,
//   Δμ ∝ (R₊ - R₋) / 2 · ε   and   Δσ ∝ ((R₊ + R₋) / 2 - b) (ε² - σ²) / σ.
#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/episodic/distribution_rule.hpp"
#include "policysearch/episodic/rules.hpp"
#include "policysearch/learner/search_learner.hpp"

namespace policysearch {
namespace {

struct PgpeOptions : DistributionOptions {
  double learning_rate = 1;
  double std_learning_rate = 0.2;

  void declare(OptionTable& table) {
    table.add("learning_rate", &learning_rate, kNonNegative,
              "The step size, in spreads of the search.");
    table.add("std_learning_rate", &std_learning_rate, kFraction,
              "The step size for the log of the spread.");
    DistributionOptions::declare(table);
  }

  void complete(const SearchSpace& space) { DistributionOptions::complete(space, 32, 0); }
};

class Pgpe final : public DistributionRule {
 public:
  using Options = PgpeOptions;

  Pgpe(const SearchSpace& space, const Options& options, std::uint64_t seed)
      : DistributionRule(space, options, seed, true), options_(options) {}

 private:
  std::vector<double> update(Generation& generation, ThreadPool& pool) override {
    std::vector<double>& scores = generation.scores;
    limit_outliers(scores);
    standardize(scores);  // so the baseline b is 0
    const auto pairs = static_cast<double>(generation.z.rows);

    std::vector<double> weights = pair_differences(scores);
    for (double& weight : weights) weight *= options_.learning_rate / pairs;
    search_.shift(weighted_sum(generation.z, weights, pool), pool);

    // Stepping log σ² keeps σ positive.
    double total = 0;
    for (std::size_t pair = 0; pair < weights.size(); ++pair) {
      total += weights[pair] =
          options_.std_learning_rate * (scores[2 * pair] + scores[2 * pair + 1]) / pairs;
    }
    Shape change(search_.form(), search_.size());
    change.add_scatter(-total, generation.z, weights, pool);
    change.exponentiate(pool);
    search_.reshape(std::move(change), pool);
    return {};
  }

  Options options_;
};

}  // namespace

Algorithm pgpe() {
  return search_algorithm<Pgpe>("PGPE",
                                "Parameter-exploring policy gradients: cheap for many parameters.");
}

}  // namespace policysearch
