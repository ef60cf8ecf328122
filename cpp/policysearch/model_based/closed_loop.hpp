// One step of a policy on a model, as a circuit: from a state to the next one and its reward. Its
// parameters are those of the policy's function.
#pragma once

#include "policysearch/model_based/world.hpp"
#include "policysearch/stages/circuit.hpp"

namespace policysearch {

struct ClosedLoop {
  // The learned model gives the state's change, and is null if the world has its dynamics. `method`
  // takes a Gaussian through the model; the rest is exact wherever it can be. A saturating reward's
  // width is multiplied by `widening`.
  ClosedLoop(const World& world, const std::shared_ptr<const Stage>& learned, const Policy& policy,
             Approximation method, double widening);

  Circuit circuit;
  Wires next;
  Index reward;
};

// What a learned model reads: the states that are not angles, the others' circles, the action.
Wires model_inputs(const World& world, const Wires& state, const Wires& circles,
                   const Wires& action);

// Throws unless a closed loop can hold it.
void require_differentiable(const Policy& policy, std::string_view algorithm);

}  // namespace policysearch
