// Samples actions, and remembers each with its observation until the result comes back.
#pragma once

#include "policysearch/env/environment.hpp"
#include "policysearch/policy/policy.hpp"

namespace policysearch {

class Explorer {
 public:
  // With a `correlation`, the noise on continuous actions is an autoregressive process.
  Explorer(const Spaces& spaces, Index count, std::uint64_t seed, double correlation);

  void act(const Policy& policy, Range environments, StepData& data);
  // For an idle step, which must leave an environment's noise as if it had not happened.
  void take_back(Index environment);

  const double* observation(Index environment) const { return observations_[environment]; }
  const float* action(Index environment) const { return actions_[environment]; }
  float log_prob(Index environment) const { return log_probs_[environment]; }

  void persist(const Archive& archive);

 private:
  void correlate(const Policy& policy, Range environments);

  std::uint64_t seed_;
  float correlation_;
  Buffer<std::uint64_t> draws_;
  Table<double> observations_;
  Table<float> actions_;
  Buffer<float> log_probs_;
  Table<double> means_;
  Table<float> noise_;
  Table<float> earlier_noise_;
};

}  // namespace policysearch
