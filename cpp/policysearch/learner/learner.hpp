// What every algorithm offers, whatever its family.
#pragma once

#include <string_view>

#include "policysearch/env/environment.hpp"
#include "policysearch/policy/policy.hpp"

namespace policysearch {

struct Metric {
  std::string_view name;
  double value;
};
// A learner gives the same names in the same order every time, with NaN where there is no value.
using Metrics = std::vector<Metric>;

// For episode-based search. Each may be empty, one number, or one for each parameter.
struct SearchStart {
  std::vector<double> mean;    // by default the policy's parameters
  std::vector<double> scales;  // factors on the option std
  std::vector<double> low;
  std::vector<double> high;
};

struct Setup {
  Problem problem;
  Options options = {};
  std::uint64_t seed = 0;
  int threads = 0;                   // 0 for all available cores; results do not depend on it
  std::optional<Policy> start = {};  // in place of a new policy
  SearchStart search = {};
  bool resumes = false;  // a checkpoint is about to be restored

  // It starts from a clone, which may already be good.
  bool is_warm() const { return start && !resumes && start->options().cloned; }
};

class Learner;

struct Algorithm {
  // Which of the caller's loops it offers: act and observe, ask and tell, or add_episode and
  // update, which come with predictions if it has a model.
  enum Kind : std::uint8_t { kStep, kSearch, kEpisode, kModel };

  std::string name;
  std::string summary;
  Kind kind;
  Index default_steps;
  // Lends a table of the default options.
  void (*with_options)(FunctionRef<void(const OptionTable&)> use);
  std::unique_ptr<Learner> (*make)(const Algorithm& algorithm, const Setup& setup);
};

template <class Struct>
void lend_options(FunctionRef<void(const OptionTable&)> use) {
  Struct defaults;
  use(OptionTable::of(defaults));
}

// Options that learners of every family have.
void declare_max_steps(OptionTable& table, std::optional<Index>& max_steps);
void declare_num_envs(OptionTable& table, Index& count);
// How many environments to use, given the option as it stands.
Index environment_count(const Setup& setup, Index num_envs);
// If the caller owns the loop, it only holds the tables.
std::unique_ptr<Environment> make_environment(const Problem& problem, Index count);

class Learner {
 public:
  Learner(const Algorithm& algorithm, const Setup& setup, Options options);
  virtual ~Learner() = default;

  // Gathers experience and learns from it. If it throws, the learner can be saved and continued.
  virtual Metrics iterate() = 0;
  virtual const Policy& policy() const = 0;
  virtual Index steps() const = 0;
  // Episodes that had no time limit and were cut.
  virtual Index capped_episodes() const = 0;
  // Someone else has used the environment, so new episodes must start.
  virtual void lose_track() = 0;

  const Algorithm& algorithm() const { return *algorithm_; }
  const Options& options() const { return options_; }  // all of them, as worked out
  std::uint64_t seed() const { return seed_; }
  ThreadPool& pool() { return *pool_; }

  State state();
  // Takes all of a state from a learner with the same algorithm and options, or none of it.
  void restore(const State& state);

 protected:
  virtual void persist(const Archive& archive) = 0;

 private:
  const Algorithm* algorithm_;
  Spaces spaces_;
  SearchStart search_;
  Options options_;
  std::uint64_t seed_;
  std::unique_ptr<ThreadPool> pool_;
};

// What a checkpoint says about the learner that wrote it.
struct Description {
  std::string algorithm;
  std::uint64_t seed = 0;
  Spaces spaces;  // empty for a search with no policy
  SearchStart search;

  void persist(const Archive& archive);
};

State policy_state(Policy policy);
// From the state of a policy or of a learner.
Policy policy_from(const State& state);
Options options_from(const State& state, const Algorithm& algorithm);

}  // namespace policysearch
