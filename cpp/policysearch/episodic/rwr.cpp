// Reward-weighted regression (Peters and Schaal 2007), by Monte Carlo expectation maximisation. The
// E-step weighs each sample by its transformed return, and the M-step is the weighted maximum
// likelihood: an M-projection, which covers all the modes that it sees.
#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/episodic/distribution_rule.hpp"
#include "policysearch/episodic/rules.hpp"
#include "policysearch/learner/search_learner.hpp"

namespace policysearch {
namespace {

struct RwrOptions : DistributionOptions {
  RewardTransformation transformation;

  void declare(OptionTable& table) {
    transformation.declare(table);
    DistributionOptions::declare(table);
  }

  void complete(const SearchSpace& space) {
    DistributionOptions::complete(space, std::clamp<Index>(10 * space.size(), 64, 512), 50);
  }
};

class Rwr final : public DistributionRule {
 public:
  using Options = RwrOptions;

  Rwr(const SearchSpace& space, const Options& options, std::uint64_t seed)
      : DistributionRule(space, options, seed, false, {"effective_samples"}), options_(options) {}

 private:
  std::vector<double> update(Generation& generation, ThreadPool& pool) override {
    const std::vector<double> weights = options_.transformation.weights(generation.scores);
    search_.fit(generation.z, weights, pool);
    return {1 / dot(weights, weights)};
  }

  Options options_;
};

}  // namespace

Algorithm rwr() {
  return search_algorithm<Rwr>("RWR",
                               "Reward-weighted regression: expectation maximisation on returns.");
}

}  // namespace policysearch
