// The simple stages.
#pragma once

#include "policysearch/stages/circuit.hpp"

namespace policysearch {

// y = matrix · x + offset
Wires add_affine(Circuit& circuit, const Wires& inputs, Table<double> matrix,
                 std::vector<double> offset);
// yᵢ = scaleᵢ xᵢ + offsetᵢ
Wires add_scaling(Circuit& circuit, const Wires& inputs, std::span<const double> scale,
                  std::vector<double> offset);
// yᵢ = exp(θᵢ) xᵢ
Wires add_stretch(Circuit& circuit, const Wires& inputs);
Wires add_clip(Circuit& circuit, const Wires& inputs, double limit);

Wires add_sines(Circuit& circuit, const Wires& inputs);
// The sine and then the cosine of each of the `angles`, which count among the `values`.
Wires add_circles(Circuit& circuit, const Wires& values, Chosen angles);
Wires without_angles(const Wires& values, Chosen angles);
// Throws unless they are different places among `size` observations.
void check_angles(Chosen angles, Index size);

}  // namespace policysearch
