// Systems that come through the C interface: see system.h.
#pragma once

#include "policysearch/env/simulator.hpp"
#include "policysearch/env/system.h"

namespace policysearch {

// Is told of a function that failed, and of its arguments. It may throw an error that says why.
using FailureHook = std::function<void(const std::string& function,
                                       const std::vector<std::vector<double>>& arguments)>;

[[noreturn]] void report_failure(const FailureHook& hook, const std::string& function,
                                 const std::vector<std::span<const double>>& arguments);

// A copy of a system's description, which may be changed before it is used.
struct SystemDefinition {
  struct Parameter {
    std::string name;
    double low;
    double high;
  };

  SystemDefinition() = default;
  // Throws unless it is whole, and of a version that this build reads.
  explicit SystemDefinition(const PolicysearchSystem& system);

  NativeTask task() const;

  decltype(PolicysearchSystem::reset) reset = nullptr;
  decltype(PolicysearchSystem::step) step = nullptr;
  decltype(PolicysearchSystem::observe) observe = nullptr;
  void* context = nullptr;
  Spaces spaces;
  Index state_size = 0;
  Index noise_size = 0;
  Index max_steps = 0;
  std::vector<Parameter> parameters;
  std::vector<Index> angles;
  FailureHook on_failure;  // it also keeps alive whatever owns the functions
};

}  // namespace policysearch
