// The importance-sampled return of Levine and Koltun (2013), for trajectories ζ from one start:
//   Φ = Σₜ [ Σᵢ wᵢₜ rᵢₜ / Zₜ + w_r log Zₜ ],   wᵢₜ = π(ζᵢ up to t) / q(ζᵢ up to t),   Zₜ = Σᵢ wᵢₜ.
// Without the regulariser, π could move away from all the samples and keep the best one's estimate.
#pragma once

#include "policysearch/base/view.hpp"

namespace policysearch {

// Each table has a row for each trajectory and a column for each step. `log_probs` are of single
// actions under π, and `log_q` of whole beginnings. Returns Φ, and fills its derivatives by
// `log_probs`.
double importance_sampled_return(Rows<const float> log_probs, Rows<const double> log_q,
                                 Rows<const double> rewards, double regularizer,
                                 Rows<double> slopes);

}  // namespace policysearch
