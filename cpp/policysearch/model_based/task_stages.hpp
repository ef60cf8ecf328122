// What is known of a task, as stages.
#pragma once

#include "policysearch/env/dynamics.hpp"
#include "policysearch/stages/circuit.hpp"

namespace policysearch {

// These read a state and then an action; or, to observe, the state alone.
std::shared_ptr<const Stage> dynamics_stage(const std::shared_ptr<const Dynamics>& dynamics);
std::shared_ptr<const Stage> observation_stage(const std::shared_ptr<const Physics>& physics);
Index add_negated_cost(Circuit& circuit, const std::shared_ptr<const Cost>& cost,
                       const Wires& point);

// Under a Gaussian, the reward's wire has its mean and no variance.
Index add_reward(Circuit& circuit, const Reward& reward, const Wires& observation, Chosen angles,
                 const Wires& action);

}  // namespace policysearch
