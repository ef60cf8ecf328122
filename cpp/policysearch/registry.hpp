// Algorithms by name.
#pragma once

#include "policysearch/learner/learner.hpp"

namespace policysearch {

const std::vector<Algorithm>& algorithms();
// Letter case does not matter.
const Algorithm& find_algorithm(const std::string& name);

std::unique_ptr<Learner> make_learner(const std::string& name, const Setup& setup);

// Continues from a checkpoint. The problem need not have an environment.
std::unique_ptr<Learner> load_learner(const State& state, Problem problem, int threads = 0);

}  // namespace policysearch
