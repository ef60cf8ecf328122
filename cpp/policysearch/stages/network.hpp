// The stages that a policy learns.
#pragma once

#include "policysearch/stages/circuit.hpp"

namespace policysearch {

// Each layer's parameters are an (inputs + 1, outputs) matrix whose last row is the bias, as in an
// Mlp. With no hidden layer it is linear, and has exact moments.
Wires add_network(Circuit& circuit, const Wires& inputs, const std::vector<Index>& hidden,
                  Index outputs, bool tanh);

// Σᵢ wᵢ exp(-|x - cᵢ|² / 2). The parameters are a row of centres for each input, and then a row of
// weights for each output.
Wires add_bumps(Circuit& circuit, const Wires& inputs, Index count, Index outputs);

}  // namespace policysearch
