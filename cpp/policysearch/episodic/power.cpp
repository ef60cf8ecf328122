// Policy learning by weighting exploration with the returns (Kober and Peters 2011), with one
// perturbation for each episode. Over the best episodes that it remembers, with εᵢ = θᵢ - θ,
//   θ ← θ + Σ wᵢ εᵢ / Σ wᵢ   and   Σ ← Σ wᵢ εᵢ εᵢᵀ / Σ wᵢ.
#include <cmath>

#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/episodic/rules.hpp"
#include "policysearch/episodic/sample_memory.hpp"
#include "policysearch/learner/search_learner.hpp"

namespace policysearch {
namespace {

struct PowerOptions : DistributionOptions {
  RewardTransformation transformation;
  Index elites = 10;
  Index memory = 4;

  PowerOptions() { transformation.beta = 1; }

  void declare(OptionTable& table) {
    table.add("elites", &elites, kCount, "How many of the best episodes an update uses.");
    table.add("memory", &memory, {1, 1e6}, "Generations whose episodes may be used again.");
    transformation.declare(table);
    DistributionOptions::declare(table);
  }

  void complete(const SearchSpace& space) {
    DistributionOptions::complete(space, space.is_noisy ? 32 : 16, 0);
  }
};

class Power final : public DistributionRule {
 public:
  using Options = PowerOptions;

  Power(const SearchSpace& space, const Options& options, std::uint64_t seed)
      : DistributionRule(space, options, seed, false),
        options_(options),
        memory_(space.size(), options.memory * population_) {}

  void persist(const Archive& archive) override {
    DistributionRule::persist(archive);
    memory_.persist(archive);
  }

 private:
  std::vector<double> update(Generation& generation, ThreadPool& pool) override {
    memory_.add(generation);
    std::vector<Index> best = ranking(memory_.returns());
    best.resize(std::min(options_.elites, std::ssize(best)));
    std::erase_if(best, [&](Index sample) { return std::isinf(memory_.returns()[sample]); });
    std::vector<double> returns;
    returns.reserve(best.size());
    for (const Index sample : best) returns.push_back(memory_.returns()[sample]);
    const std::vector<double> scores = relative_scores(returns);
    const std::vector<double> weights =
        scores.empty() ? std::vector(best.size(), 1 / static_cast<double>(best.size()))
                       : options_.transformation.weights(scores);

    gather_rows(memory_.points(), best, exploration_);
    search_.whiten(exploration_.view(), pool);
    search_.shift(weighted_sum(exploration_.view(), weights, pool), pool);
    search_.fit_covariance(exploration_.view(), weights, pool);
    return {};
  }

  Options options_;
  SampleMemory memory_;
  Table<double> exploration_;
};

}  // namespace

Algorithm power() {
  return search_algorithm<Power>(
      "PoWER", "Expectation maximisation that reuses its best episodes: for few trials.");
}

}  // namespace policysearch
