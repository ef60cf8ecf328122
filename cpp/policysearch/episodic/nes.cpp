// Natural evolution strategies (Wierstra et al. 2014): the natural gradient of a utility that
// depends on rank alone. A full covariance makes it xNES, and a diagonal one SNES.
#include <cmath>
#include <numeric>

#include "policysearch/episodic/distribution_rule.hpp"
#include "policysearch/episodic/rules.hpp"
#include "policysearch/learner/search_learner.hpp"

namespace policysearch {
namespace {

struct NesOptions : DistributionOptions {
  double learning_rate = 1;
  std::optional<double> std_learning_rate;

  void declare(OptionTable& table) {
    table.add("learning_rate", &learning_rate, kNonNegative,
              "The step size, in spreads of the search.");
    table.add("std_learning_rate", &std_learning_rate, kFraction,
              "The step size for the log of the spread.");
    DistributionOptions::declare(table);
  }

  void complete(const SearchSpace& space) {
    DistributionOptions::complete(
        space, std::max(small_population(space.size()), Index{space.is_noisy ? 32 : 0}), 50);
    const auto n = static_cast<double>(space.size());
    const double paper =
        (3 + std::log(n)) / (5 * std::sqrt(n)) * (form() == Form::kFull ? 3 / n : 1);
    if (!std_learning_rate) std_learning_rate = std::min(paper, 1.0);
  }
};

class Nes final : public DistributionRule {
 public:
  using Options = NesOptions;

  Nes(const SearchSpace& space, const Options& options, std::uint64_t seed)
      : DistributionRule(space, options, seed, false), options_(options), utilities_(population_) {
    const auto count = static_cast<double>(population_);
    for (Index rank = 0; rank < population_; ++rank) {
      utilities_[rank] = std::max(0.0, std::log(count / 2 + 1) - std::log(rank + 1));
    }
    for (const double total = std::reduce(utilities_.begin(), utilities_.end());
         double& utility : utilities_) {
      utility = utility / total - 1 / count;
    }
  }

 private:
  std::vector<double> update(Generation& generation, ThreadPool& pool) override {
    search_.natural_step(generation.z, by_rank(generation.scores, utilities_),
                         options_.learning_rate, options_.std_learning_rate.value(), pool);
    return {};
  }

  Options options_;
  std::vector<double> utilities_;  // by rank
};

}  // namespace

Algorithm nes() { return search_algorithm<Nes>("NES", "Natural evolution strategies, on ranks."); }

}  // namespace policysearch
