// Variational inference for policy search (Neumann 2011). The new distribution q minimises
// KL(q ‖ p(R | θ) π(θ)) with p(R | θ) ∝ exp(β R). This I-projection avoids low returns, so it
// settles on one mode. It is found by natural gradient steps on the samples of π, weighted by q /
// π, for as long as enough of them count.
#include <cmath>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/episodic/distribution_rule.hpp"
#include "policysearch/episodic/rules.hpp"
#include "policysearch/learner/search_learner.hpp"

namespace policysearch {
namespace {

struct VipsOptions : DistributionOptions {
  double beta = 3;
  Index inner_steps = 10;

  void declare(OptionTable& table) {
    table.add("beta", &beta, kPositive, "How strongly the exponential favours higher returns.");
    table.add("inner_steps", &inner_steps, kCount,
              "The most natural gradient steps on one generation.");
    DistributionOptions::declare(table);
  }

  void complete(const SearchSpace& space) {
    DistributionOptions::complete(space, std::clamp<Index>(10 * space.size(), 64, 512), 20);
  }
};

class Vips final : public DistributionRule {
 public:
  using Options = VipsOptions;

  Vips(const SearchSpace& space, const Options& options, std::uint64_t seed)
      : DistributionRule(space, options, seed, false, {"effective_samples"}),
        options_(options),
        y_(0, space.size()) {}

 private:
  struct Fit {
    double objective;  // -KL, up to a constant
    double effective_samples;
  };

  std::vector<double> update(Generation& generation, ThreadPool& pool) override {
    limit_outliers(generation.scores);
    standardize(generation.scores);
    const double old_volume = search_.log_volume();

    // The divergence has local minima, one of them astride two modes. So the descent also starts
    // from a narrower q at the best sample.
    SearchDistribution focused = search_;
    const Index best = std::ranges::max_element(generation.scores) - generation.scores.begin();
    std::copy_n(generation.candidates[best], search_.size(), focused.mean.begin());
    focused.reshape(Shape(search_.form(), search_.size(), 0.25), pool);

    const Fit broad = descend(search_, generation, old_volume, pool);
    const Fit narrow = descend(focused, generation, old_volume, pool);
    if (!(narrow.objective > broad.objective)) return {broad.effective_samples};
    search_ = std::move(focused);
    return {narrow.effective_samples};
  }

  // A start that too few samples can judge has the objective -∞.
  Fit descend(SearchDistribution& q, const Generation& generation, double old_volume,
              ThreadPool& pool) {
    const Index count = generation.z.rows;
    const double least =
        std::min(0.3 * static_cast<double>(count), 20 * static_cast<double>(q.size()));
    std::vector<double> log_ratios(count);
    std::vector<double> utilities(count);
    for (Index step = 0;; ++step) {
      poll_interrupt();
      y_.resize(count);
      std::ranges::copy(generation.candidates.flat(), y_[0]);
      q.whiten(y_.view(), pool);
      const double change = old_volume - q.log_volume();
      for (Index i = 0; i < count; ++i) {
        log_ratios[i] =
            change + 0.5 * (squared_length(generation.z, i) - squared_length(y_.view(), i));
      }
      const std::vector<double> weights = softmax(log_ratios, 1);
      const double effective = 1 / dot(weights, weights);

      // f = log p(R | θ) + log π - log q, and the gradient is that of Σ w (f - its mean) log q.
      // The objective takes KL(q ‖ π) from the weights, which is steadier than their log ratios.
      for (Index i = 0; i < count; ++i)
        utilities[i] = options_.beta * generation.scores[i] - log_ratios[i];
      const bool trusted = effective >= std::max(least, 1.5);
      if (step == 0 && !trusted) return {-HUGE_VAL, effective};
      if (step == options_.inner_steps || !trusted) {
        return {options_.beta * dot(weights, generation.scores) - divergence_from_uniform(weights),
                effective};
      }
      const double mean = dot(weights, utilities);
      double total = 0;
      for (Index i = 0; i < count; ++i)
        total += std::abs(utilities[i] = weights[i] * (utilities[i] - mean));
      const double rate = 0.25 / std::max(total, 1.0);
      q.natural_step(y_.view(), utilities, rate, rate * std::min(1.0, effective / (4 * freedom())),
                     pool);
    }
  }

  // How many times more samples the covariance needs than a single variance does.
  double freedom() const {
    return search_.form() == Form::kFull ? static_cast<double>(search_.size()) : 1;
  }

  static double squared_length(Rows<const double> rows, Index row) {
    return dot(rows.slice({row, row + 1}).flat(), rows.slice({row, row + 1}).flat());
  }

  Options options_;
  Table<double> y_;  // the candidates, whitened by q
};

}  // namespace

Algorithm vips() {
  return search_algorithm<Vips>(
      "VIPS", "Variational inference: like RWR, but it picks one mode among several.");
}

}  // namespace policysearch
