// Variational inference for policy search (Neumann 2011). The new distribution q minimises
// KL(q ‖ p(R | θ) π(θ)) with p(R | θ) ∝ exp(β R). This I-projection avoids low returns, so it settles
// on one mode. It is found by natural gradient steps on the samples of π, weighted by q / π, for as
// long as enough of them count.
#include <cmath>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/episodic/distribution_rule.hpp"
#include "policysearch/episodic/rules.hpp"
#include "policysearch/learner/search_learner.hpp"

namespace policysearch {
namespace {

struct VipsOptions : DistributionOptions {
  double beta = 2;
  Index inner_steps = 10;

  void declare(OptionTable& table) {
    table.add("beta", &beta, kPositive, "How strongly the exponential favours higher returns.");
    table.add("inner_steps", &inner_steps, kCount, "The most natural gradient steps on one generation.");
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
      : DistributionRule(space, options, seed, false, {"effective_samples"}), options_(options), y_(0, space.size()) {}

 private:
  std::vector<double> update(Generation& generation, ThreadPool& pool) override {
    constexpr double kLeastShare = 0.3;
    const Index count = generation.z.rows;
    std::vector<double>& scores = generation.scores;
    limit_outliers(scores);
    standardize(scores);
    const double old_volume = search_.log_volume();

    double effective = 0;
    std::vector<double> log_ratios(count);
    std::vector<double> utilities(count);
    for (Index step = 0;; ++step) {
      poll_interrupt();
      y_.resize(count);
      std::ranges::copy((step == 0 ? generation.z : generation.candidates).flat(), y_[0]);
      if (step > 0) search_.whiten(y_.view(), pool);
      const double change = old_volume - search_.log_volume();
      for (Index i = 0; i < count; ++i) {
        log_ratios[i] = change + 0.5 * (squared_length(generation.z, i) - squared_length(y_.view(), i));
      }
      const std::vector<double> weights = softmax(log_ratios, 1);
      effective = 1 / dot(weights, weights);
      if (step == options_.inner_steps || !(effective >= kLeastShare * static_cast<double>(count))) break;

      // f = log p(R | θ) + log π - log q, and the gradient is that of Σ w (f - its mean) log q.
      for (Index i = 0; i < count; ++i) utilities[i] = options_.beta * scores[i] - log_ratios[i];
      const double mean = dot(weights, utilities);
      double total = 0;
      for (Index i = 0; i < count; ++i) total += std::abs(utilities[i] = weights[i] * (utilities[i] - mean));
      const double rate = 0.25 / std::max(total, 1.0);
      search_.natural_step(y_.view(), utilities, rate, rate * std::min(1.0, effective / (4 * freedom())), pool);
    }
    return {effective};
  }

  // How many times more samples the covariance needs than a single variance does.
  double freedom() const { return search_.form() == Form::kFull ? static_cast<double>(search_.size()) : 1; }

  static double squared_length(Rows<const double> rows, Index row) {
    return dot(rows.slice({row, row + 1}).flat(), rows.slice({row, row + 1}).flat());
  }

  Options options_;
  Table<double> y_;  // the candidates, whitened by q
};

}  // namespace

Algorithm vips() { return search_algorithm<Vips>("VIPS", "Variational inference: like RWR, but it picks one mode among several."); }

}  // namespace policysearch
