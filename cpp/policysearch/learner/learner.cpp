#include "policysearch/learner/learner.hpp"

#include "policysearch/base/error.hpp"

namespace policysearch {

Learner::Learner(const Algorithm& algorithm, const Setup& setup, Options options)
    : algorithm_(&algorithm),
      spaces_(setup.problem.spaces),
      options_(std::move(options)),
      seed_(setup.seed),
      pool_(std::make_unique<ThreadPool>(setup.threads)) {}

State Learner::state() {
  State state;
  state.metadata["kind"] = "checkpoint";
  const Archive archive = Archive::writing(state);
  Description{algorithm_->name, seed_, spaces_}.persist(archive);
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
  spaces.persist(archive);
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

}  // namespace policysearch
