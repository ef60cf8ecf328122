#include "policysearch/learner/learner.hpp"

#include "policysearch/base/error.hpp"

namespace policysearch {

void declare_max_steps(OptionTable& table, std::optional<Index>& max_steps) {
  table.add("max_steps", &max_steps, kCount,
            "Where an episode is cut. By default at the time limit, or else at 100,000 steps.");
}

void declare_num_envs(OptionTable& table, Index& count) {
  table.add("num_envs", &count, {1, 1e6},
            "Environments stepped together. An environment object brings its own number.");
}

Index environment_count(const Setup& setup, Index num_envs) {
  return setup.problem.count(
      setup.options.contains("num_envs") ? std::optional(num_envs) : std::nullopt, num_envs);
}

Learner::Learner(const Algorithm& algorithm, const Setup& setup, Options options)
    : algorithm_(&algorithm),
      spaces_(setup.problem.spaces),
      search_(setup.search),
      options_(std::move(options)),
      seed_(setup.seed),
      pool_(std::make_unique<ThreadPool>(setup.threads)) {}

State Learner::state() {
  State state;

  const Archive archive = Archive::writing(state);
  Description{algorithm_->name, seed_, spaces_, search_}.persist(archive);
  algorithm_->with_options([&](const OptionTable& table) {
    table.set(options_);
    table.persist(archive / "options");
  });
  persist(archive);
  return state;
}

void Learner::restore(const State& state) {
  Description saved;
  saved.persist(Archive::reading(state));
  saved.spaces.require_match(spaces_, "the checkpoint");
  if (saved.algorithm != algorithm_->name || saved.seed != seed_ ||
      options_from(state, *algorithm_) != options_) {
    fail("it was saved by a learner with another algorithm, seed or options.");
  }
  const State before = this->state();
  try {
    persist(Archive::reading(state));
  } catch (...) {
    persist(Archive::reading(before));
    throw;
  }
}

void Description::persist(const Archive& archive) {
  archive.text("algorithm", algorithm);
  archive.value("seed", seed);
  std::string kind = spaces.empty() ? "search" : "checkpoint";
  archive.text("kind", kind);
  if (kind != "search") spaces.persist(archive);
  archive.growing("start.mean", search.mean);
  archive.growing("start.scales", search.scales);
  archive.growing("start.low", search.low);
  archive.growing("start.high", search.high);
}

State policy_state(Policy policy) {
  State state;
  state.metadata["kind"] = "policy";
  policy.persist(Archive::writing(state) / "policy");
  return state;
}

Policy policy_from(const State& state) { return Policy::read(Archive::reading(state) / "policy"); }

Options options_from(const State& state, const Algorithm& algorithm) {
  Options options;
  algorithm.with_options([&](const OptionTable& table) {
    table.persist(Archive::reading(state) / "options");
    options = table.get();
  });
  return options;
}

namespace {

// Stands where the caller's environment would, and only holds the tables.
class CallersEnvironment final : public Environment {
 public:
  using Environment::Environment;

  void reset(const Start& /*start*/) override {}
  void step(Range /*environments*/) override {}
  std::string state_format() const override { return "caller"; }
};

}  // namespace

std::unique_ptr<Environment> make_environment(const Problem& problem, Index count) {
  if (problem.make) return problem.make(count);
  return std::make_unique<CallersEnvironment>(problem.spaces, count, 0);
}

}  // namespace policysearch
