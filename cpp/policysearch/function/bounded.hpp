// The function of a policy that is learned on a model. It reads each angle as a sine and a cosine,
// and ends in a sine, which bounds it and still has exact moments (Deisenroth, Fox and Rasmussen
// 2015). It is a circuit, so that acting and predicting run the same code.
#pragma once

#include "policysearch/function/approximator.hpp"
#include "policysearch/stages/circuit.hpp"

namespace policysearch {

// The features are the normalised inputs that are not angles, and then the circles of the others.
Wires add_bounded(Circuit& circuit, const Wires& features, const FunctionOptions& options,
                  Index outputs);

std::shared_ptr<const Function> make_bounded(Index inputs, Chosen angles,
                                             const FunctionOptions& options, Index outputs);

}  // namespace policysearch
