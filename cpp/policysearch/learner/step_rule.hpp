// A rule that learns from single steps. It never steps an environment, so a caller can drive it.
#pragma once

#include "policysearch/experience/collector.hpp"
#include "policysearch/learner/learner.hpp"

namespace policysearch {

struct StepOptions {
  Index num_envs = 16;
  std::string update = "auto";

  void declare(OptionTable& table);
  // Works out the options that depend on others. Those that have any hide this with their own.
  void complete(const Setup& /*setup*/) {}
};

// What a rule lacks before its next update.
struct Need {
  Index steps = 0;  // over all environments
  Index episodes = 0;
  std::optional<Index> max_steps = {};  // of each of those episodes

  bool met() const { return steps <= 0 && episodes <= 0; }
};

class StepRule : public Actor {
 public:
  virtual Need need() const = 0;
  // Learns from what is stored, whether or not the need is met; no metrics if there is nothing.
  // If it throws, all that was learned before stands.
  virtual Metrics update(ThreadPool& pool) = 0;
  virtual const Policy& policy() const = 0;
  virtual void persist(const Archive& archive) = 0;
};

}  // namespace policysearch
