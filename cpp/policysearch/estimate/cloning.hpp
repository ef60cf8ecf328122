// Behaviour cloning: a policy that takes the actions it was shown.
#pragma once

#include "policysearch/policy/policy.hpp"

namespace policysearch {

struct CloningOptions {
  Index steps = 8000;
  Index batch_size = 256;
  std::optional<double> learning_rate;  // at the first step; by default it suits the policy's kind
  double spread = 0.1;                  // of the result's continuous actions, in own units
  std::uint64_t seed = 0;

  void declare(OptionTable& table);
};

// By least squares for continuous actions, and by likelihood for discrete ones.
Policy clone_behaviour(Policy policy, Rows<const double> observations, Rows<const double> actions,
                       const CloningOptions& options, ThreadPool& pool);

}  // namespace policysearch
