// What rules share that draw their candidates from a Gaussian. A rule supplies `update`.
#pragma once

#include "policysearch/episodic/search_distribution.hpp"
#include "policysearch/episodic/weights.hpp"
#include "policysearch/learner/search_rule.hpp"

namespace policysearch {

struct DistributionOptions : SearchOptions {
  std::optional<Index> population;
  std::string covariance = "auto";

  void declare(OptionTable& table);
  // By default the covariance is full for up to `most_full` parameters, and otherwise diagonal.
  void complete(const SearchSpace& space, Index default_population, Index most_full);
  Form form() const;
};

// Enough for a rule that only ranks its samples (Hansen 2016).
Index small_population(Index parameters);

struct Generation {
  Rows<double> z;                   // a rule may change them
  Rows<const double> candidates;    // before any clipping to the bounds
  std::span<const double> returns;  // -∞ for a trial that failed
  std::vector<double> scores;       // see relative_scores
};

class DistributionRule : public SearchRule {
 public:
  Rows<const double> ask(Rows<const double> contexts, ThreadPool& pool) override;
  Metrics tell(std::span<const double> returns, ThreadPool& pool) final;
  Rows<const double> candidates() const final { return candidates_.view(); }

  std::span<const double> mean() const final { return search_.mean; }
  std::vector<double> spread() const final { return search_.spread(); }
  void covariance(Rows<double> matrix, ThreadPool& pool) const final {
    search_.covariance(matrix, pool);
  }
  void persist(const Archive& archive) override;

 protected:
  // `mirrored` candidates come in pairs, at z and -z, and share a row of z. An odd one is the mean.
  // `metrics` are the names that `update` gives values to, in its order.
  DistributionRule(const SearchSpace& space, const DistributionOptions& options, std::uint64_t seed,
                   bool mirrored, std::vector<std::string_view> metrics = {});

  virtual std::vector<double> update(Generation& generation, ThreadPool& pool) = 0;
  // The returns were all equal, so there is nothing to learn.
  virtual void learn_nothing() {}

  const SearchSpace& space() const { return space_; }
  double min_std() const { return min_std_; }
  Rows<double> drawn() { return candidates_.view(); }

  SearchDistribution search_;
  Index population_;

 private:
  SearchSpace space_;
  double min_std_;
  std::uint64_t seed_;
  bool mirrored_;
  std::vector<std::string_view> metrics_;
  Index draws_ = 0;
  Table<double> z_;
  Table<double> candidates_;
};

// For mirrored candidates: half the difference between the scores of each pair.
std::vector<double> pair_differences(std::span<const double> scores);

// For rules whose perturbations and steps have a set length. It shrinks both while successive
// directions disagree, as they do once steps overshoot, and lets them recover while they agree.
class StepControl {
 public:
  static void declare(OptionTable& table, double& adaptation);

  explicit StepControl(Index size) : previous_(size) {}
  void adapt(std::span<const double> direction, double adaptation, double least, double& scale);
  void persist(const Archive& archive) { archive.fixed("previous_direction", previous_); }

 private:
  std::vector<double> previous_;
};

}  // namespace policysearch
