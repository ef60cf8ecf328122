// Relative entropy policy search (Peters, Mülling and Altun 2010): reweight the samples as far
// toward the better ones as the KL bound allows, then refit the search distribution. With contexts
// (Kupcsik et al. 2013), a sample is judged against what its context lets one expect, and the mean
// is linear in the context.
#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/episodic/distribution_rule.hpp"
#include "policysearch/episodic/reps_dual.hpp"
#include "policysearch/episodic/rules.hpp"
#include "policysearch/learner/search_learner.hpp"

namespace policysearch {
namespace {

struct RepsOptions : DistributionOptions {
  double kl_bound = 0.5;
  Index context_size = 0;

  void declare(OptionTable& table) {
    table.add("kl_bound", &kl_bound, kPositive,
              "The KL divergence that an update of the search may have.");
    table.add("context_size", &context_size, {0, 1000},
              "Numbers in the context that ask is given for each candidate.");
    DistributionOptions::declare(table);
  }

  void complete(const SearchSpace& space) {
    DistributionOptions::complete(space, std::clamp<Index>(10 * space.size(), 64, 512), 50);
  }
};

// Standardises each column, and returns what it was.
Moments standardize_columns(Table<double>& table) {
  const Moments moments(std::as_const(table).view());
  for (Index row = 0; row < table.rows(); ++row) {
    for (Index i = 0; i < table.columns(); ++i) {
      table[row][i] =
          moments.spread(i) > 0 ? (table[row][i] - moments.mean(i)) / moments.spread(i) : 0;
    }
  }
  return moments;
}

// The context and its products, or as much of that as the samples can support.
Table<double> value_features(Rows<const double> contexts) {
  const Index size = contexts.columns;
  const Index quadratic = size * (size + 3) / 2;
  Table<double> features(contexts.rows, 4 * quadratic <= contexts.rows
                                            ? quadratic
                                            : (2 * size <= contexts.rows ? size : 0));
  if (features.columns() == 0) return features;
  for (Index row = 0; row < contexts.rows; ++row) {
    double* feature = std::copy_n(contexts[row], size, features[row]);
    for (Index i = 0; features.columns() > size && i < size; ++i) {
      for (Index j = 0; j <= i; ++j) *feature++ = contexts[row][i] * contexts[row][j];
    }
  }
  standardize_columns(features);
  return features;
}

class Reps final : public DistributionRule {
 public:
  using Options = RepsOptions;

  Reps(const SearchSpace& space, const Options& options, std::uint64_t seed)
      : DistributionRule(space, options, seed, false, {"kl", "effective_samples"}),
        options_(options),
        centre_(options.context_size),
        gain_(options.context_size, space.size()),
        contexts_(0, options.context_size) {}

  Traits traits() const override { return {.context_size = options_.context_size}; }

  Rows<const double> ask(Rows<const double> contexts, ThreadPool& pool) override {
    DistributionRule::ask(contexts, pool);
    contexts_.resize(contexts.rows);
    std::ranges::copy(contexts.flat(), contexts_[0]);
    for (Index row = 0; row < contexts.rows; ++row) add_gain(contexts[row], drawn()[row]);
    return drawn();
  }

  void mean_at(std::span<const double> context, std::span<double> mean) const override {
    std::ranges::copy(search_.mean, mean.begin());
    add_gain(context.data(), mean.data());
  }

  void persist(const Archive& archive) override {
    DistributionRule::persist(archive);
    if (options_.context_size == 0) return;
    archive.fixed("context_centre", centre_);
    archive.fixed("gain", gain_.flat());
    archive.growing("contexts", contexts_);
    archive.require(candidates().rows == 0 || contexts_.rows() == candidates().rows, "contexts");
  }

 private:
  std::vector<double> update(Generation& generation, ThreadPool& pool) override {
    const bool contextual = options_.context_size > 0;
    Table<double> inputs = contexts_;
    const Moments moments = contextual ? standardize_columns(inputs) : Moments();
    if (contextual) limit_outliers(generation.scores);
    const auto [weights, divergence] = solve_dual(
        generation.scores, value_features(inputs.view()).view(), options_.kl_bound, pool);
    if (contextual) fit_gain(inputs.view(), moments, weights, generation.z, pool);
    search_.fit(generation.z, weights, pool);
    return {divergence, 1 / dot(weights, weights)};
  }

  // The weighted regression of z on the standardised contexts. It leaves the rest in z.
  void fit_gain(Rows<double> inputs, const Moments& moments, std::span<const double> weights,
                Rows<double> z, ThreadPool& pool) {
    const Index size = inputs.columns;
    const std::vector<double> middle = weighted_sum(inputs, weights, pool);
    std::vector<double> centre(size);
    for (Index k = 0; k < size; ++k) {
      centre[k] = moments.mean(k) + moments.spread(k) * middle[k];
      for (Index row = 0; row < inputs.rows; ++row) inputs[row][k] -= middle[k];
    }
    add_gain(centre.data(), search_.mean.data());
    centre_ = centre;

    // The old gain counts as a sample for each number in the context.
    Table<double> factor(size, size);
    for (Index k = 0; k < size; ++k)
      factor[k][k] = static_cast<double>(size) * dot(weights, weights);
    add_lower_scatter(1, inputs, weights, factor.view(), pool);
    cholesky(factor.view(), pool);
    Table<double> slopes(size, z.columns);
    std::vector<double> shares(z.rows);
    for (Index k = 0; k < size; ++k) {
      for (Index row = 0; row < z.rows; ++row) shares[row] = weights[row] * inputs[row][k];
      std::ranges::copy(weighted_sum(z, shares, pool), slopes[k]);
    }
    solve_factored(factor.view(), slopes.view());

    Table<double> change(size, z.columns);
    search_.stretch(slopes.view(), change.view(), pool);
    for (Index k = 0; k < size; ++k) {
      if (moments.spread(k) == 0) continue;
      for (Index i = 0; i < z.columns; ++i) gain_[k][i] += change[k][i] / moments.spread(k);
      for (Index row = 0; row < z.rows; ++row) {
        for (Index i = 0; i < z.columns; ++i) z[row][i] -= inputs[row][k] * slopes[k][i];
      }
    }
  }

  void add_gain(const double* context, double* point) const {
    for (Index k = 0; k < gain_.rows(); ++k) {
      const double offset = context[k] - centre_[k];
      for (Index i = 0; i < gain_.columns(); ++i) point[i] += offset * gain_[k][i];
    }
  }

  Options options_;
  std::vector<double> centre_;  // the context at which the mean holds
  Table<double> gain_;          // (context, parameters)
  Table<double> contexts_;
};

}  // namespace

Algorithm reps() {
  return search_algorithm<Reps>("REPS", "Relative entropy policy search, also with contexts.");
}

}  // namespace policysearch
