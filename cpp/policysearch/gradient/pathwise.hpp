// Gradients that pass from a critic through the action into the policy. Private: it includes Eigen.
//
// Critics see actions between ±1. A policy's own are brought there by tanh if it squashes, and
// otherwise by clipping.
#pragma once

#include "policysearch/base/simd.hpp"
#include "policysearch/gradient/off_policy.hpp"
#include "policysearch/policy/critic_pass.hpp"
#include "policysearch/policy/policy.hpp"

namespace policysearch {

// Clipping has no slope beyond the bounds, so there a gradient counts only if it points back in. A
// pull toward the bound, of `weight` times the excess, keeps actions where their effect can be
// seen.
inline simd::Floats within_bounds(simd::Floats action, simd::Floats slope, float weight) {
  const simd::Floats excess = action - clamp(action, -1, 1);
  return zero_unless(excess * slope <= 0, slope) - weight * excess;
}

// `bounded` may be `own`.
void bound_actions(const Policy& policy, Block own, Index count, Block bounded);
// Turns the log densities of own actions into those of bounded ones.
void correct_for_squashing(const Policy& policy, Block own, Index count, TileRow& log_probs);

// Adds the gradient of share · Σᵢ (Q(sᵢ, aᵢ) - temperature · log π(aᵢ | sᵢ)), where Q is the least
// of the critics and the own `actions` come from the pass, with their noise held fixed.
void add_pathwise_gradient(const Policy& policy, Pass& pass, Block actions,
                           std::span<const Approximator> critics, Rows<const double> observations,
                           float share, float temperature, const Anchor& anchor, float* gradient);

}  // namespace policysearch
