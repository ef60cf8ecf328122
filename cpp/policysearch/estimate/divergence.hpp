// How far apart two policies are, exactly over actions and on average over observations.
#pragma once

#include "policysearch/policy/policy.hpp"

namespace policysearch {

struct Comparison {
  double kl;       // KL(from ‖ to)
  double entropy;  // of `to`, in its own units
};

Comparison compare_policies(const Policy& from, const Policy& to, Rows<const double> observations,
                            ThreadPool& pool);

}  // namespace policysearch
