// A rule that proposes points and learns from their returns. It knows nothing of what they mean, so
// an environment, a model or a caller can do the judging.
#pragma once

#include "policysearch/learner/learner.hpp"

namespace policysearch {

// Where a search begins, with one value for each parameter.
struct SearchSpace {
  std::vector<double> mean;
  std::vector<double> spread;
  std::vector<double> low;  // both are empty if there are no bounds
  std::vector<double> high;
  bool is_noisy;                  // the returns are those of episodes
  bool has_usual_spread = false;  // the one that suits its policy, and not the user's own

  Index size() const { return std::ssize(mean); }
  void clip(std::span<double> point) const;
};

struct SearchOptions {
  std::optional<double> spread;
  std::optional<double> min_std;
  PolicyOptions policy;
  Index episodes_per_candidate = 1;
  double gamma = 1;
  std::optional<Index> max_steps;
  Index num_envs = 16;

  SearchOptions() { policy.kind = "linear"; }
  void declare(OptionTable& table);
  // Works out the options that depend on the space. Those that have more hide this with their own.
  void complete(const SearchSpace& space);
};

// A full matrix over the parameters, or a simplex of them, is limited to this many.
inline constexpr Index kMaxFullSearch = 3000;

class SearchRule {
 public:
  struct Traits {
    bool fixed_scenarios = false;    // it compares returns from different generations
    bool keeps_normalizing = false;  // the normaliser follows the observations under its weights
    Index context_size = 0;
  };

  virtual ~SearchRule() = default;

  virtual Traits traits() const { return {}; }
  // One candidate to a row, and one for each context if it has those. They last until `tell`.
  virtual Rows<const double> ask(Rows<const double> contexts, ThreadPool& pool) = 0;
  // Higher is better, and a trial that failed is -∞.
  virtual Metrics tell(std::span<const double> returns, ThreadPool& pool) = 0;
  virtual Rows<const double> candidates() const = 0;

  // Its best guess, for a context if it has those.
  virtual std::span<const double> mean() const = 0;
  virtual void mean_at(std::span<const double> /*context*/, std::span<double> mean) const {
    std::ranges::copy(this->mean(), mean.begin());
  }
  // How far candidates lie from it: for each parameter, and as a whole matrix.
  virtual std::vector<double> spread() const = 0;
  virtual void covariance(Rows<double> matrix, ThreadPool& pool) const;

  virtual void persist(const Archive& archive) = 0;
};

}  // namespace policysearch
