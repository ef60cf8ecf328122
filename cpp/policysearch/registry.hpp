// Algorithms by name.
#pragma once

#include "policysearch/base/error.hpp"
#include "policysearch/learner/learner.hpp"

namespace policysearch {

const std::vector<Algorithm>& algorithms();
// Letter case does not matter.
const Algorithm& find_algorithm(const std::string& name);

std::unique_ptr<Learner> make_learner(const std::string& name, const Setup& setup);
// The environment must outlive the learner.
std::unique_ptr<Learner> make_learner(const std::string& name, Environment& environment,
                                      const Options& options = {}, std::uint64_t seed = 0);

// For the caller's own loop, as the StepLearner, SearchLearner or EpisodeLearner that it is.
template <class Driver>
std::unique_ptr<Driver> make_learner(const std::string& name, const Setup& setup) {
  std::unique_ptr<Learner> learner = make_learner(name, setup);
  if (dynamic_cast<Driver*>(learner.get()) == nullptr)
    fail(name, " is not driven by that kind of loop. See find_algorithm(name).kind.");
  return std::unique_ptr<Driver>(static_cast<Driver*>(learner.release()));
}

// Continues from a checkpoint. The problem need not have an environment.
std::unique_ptr<Learner> load_learner(const State& state, Problem problem, int threads = 0);

}  // namespace policysearch
