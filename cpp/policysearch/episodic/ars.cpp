// Augmented random search (Mania, Guy and Recht 2018, V2-t): from the b directions with the best
// return on either side, θ ← θ + α / (b σ_R) Σ (R₊ - R₋) z, where σ_R is the spread of their
// returns. Observations are standardised by all that has been seen.
#include <cmath>

#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/episodic/distribution_rule.hpp"
#include "policysearch/episodic/rules.hpp"
#include "policysearch/learner/search_learner.hpp"

namespace policysearch {
namespace {

struct ArsOptions : DistributionOptions {
  double learning_rate = 0.7;
  double elite_fraction = 0.5;
  double adaptation = 0.2;

  ArsOptions() { covariance = "isotropic"; }

  void declare(OptionTable& table) {
    table.add("learning_rate", &learning_rate, kNonNegative,
              "The step size, in spreads of the search.");
    table.add("elite_fraction", &elite_fraction, {0, 1, true},
              "The share of samples that are the best ones.");
    StepControl::declare(table, adaptation);
    DistributionOptions::declare(table);
    table.remove("covariance");
  }

  void complete(const SearchSpace& space) { DistributionOptions::complete(space, 32, 0); }
};

class Ars final : public DistributionRule {
 public:
  using Options = ArsOptions;

  Ars(const SearchSpace& space, const Options& options, std::uint64_t seed)
      : DistributionRule(space, options, seed, true), options_(options), control_(space.size()) {}

  Traits traits() const override { return {.keeps_normalizing = true}; }

  void persist(const Archive& archive) override {
    DistributionRule::persist(archive);
    control_.persist(archive);
  }

 private:
  std::vector<double> update(Generation& generation, ThreadPool& pool) override {
    const std::vector<double>& scores = generation.scores;
    std::vector<double> better(generation.z.rows);
    for (Index pair = 0; pair < generation.z.rows; ++pair)
      better[pair] = std::max(scores[2 * pair], scores[2 * pair + 1]);
    std::vector<Index> elite = ranking(better);
    elite.resize(
        static_cast<Index>(std::ceil(options_.elite_fraction * static_cast<double>(elite.size()))));

    std::vector<double> used;
    for (const Index pair : elite)
      used.insert(used.end(), {scores[2 * pair], scores[2 * pair + 1]});
    standardize(used);
    std::vector<double> weights(generation.z.rows);
    for (std::size_t k = 0; k < elite.size(); ++k) {
      weights[elite[k]] = options_.learning_rate * (used[2 * k] - used[2 * k + 1]) /
                          static_cast<double>(elite.size());
    }
    const std::vector<double> step = weighted_sum(generation.z, weights, pool);
    search_.shift(step, pool);
    control_.adapt(step, options_.adaptation, min_std(), search_.scale);
    return {};
  }

  Options options_;
  StepControl control_;
};

}  // namespace

Algorithm ars() {
  return search_algorithm<Ars>("ARS",
                               "Augmented random search: a strong baseline for linear policies.");
}

}  // namespace policysearch
