// A rule that learns from single steps. It never steps an environment, so a caller can drive it.
#pragma once

#include "policysearch/experience/collector.hpp"
#include "policysearch/learner/learner.hpp"

namespace policysearch {

struct StepOptions {
  PolicyOptions policy;
  double gamma = 0.99;
  double learning_rate = 1e-3;
  Index decay_steps = 0;
  Index ease_steps = 0;
  // The defaults for a start from a clone. With no ease_steps, the rule has no such
  // option.
  struct {
    Index ease_steps = 0;
    double share_of_rate = 1;
  } warm;
  Index num_envs = 16;
  std::string update = "auto";

  void declare(OptionTable& table);
  // Works out the options that depend on others. Those that have more hide this with their own.
  void complete(const Setup& setup);
  // What is left of the step sizes after this many steps.
  double decay(Index steps) const;
  // The share of its step size that the policy may use.
  double ease(Index steps) const;
};

struct CriticTraining {
  std::string kind = "auto";
  double learning_rate = 1e-3;

  void declare(OptionTable& table);
  void complete(const PolicyOptions& policy);
  FunctionOptions function(FunctionOptions policy) const;
};

// Options that rules of several kinds have.
void declare_optimizer(OptionTable& table, std::string& optimizer);
void declare_entropy_weight(OptionTable& table, double& weight);
void declare_discount_gradient(OptionTable& table, bool& discount);
void declare_kl_bound(OptionTable& table, double& bound);
void declare_noise_correlation(OptionTable& table, double& correlation);

// The one in the setup, or else a new one.
Policy starting_policy(const Setup& setup, const PolicyOptions& options);

void require_continuous(const Space& actions, std::string_view algorithm, bool bounded);
[[noreturn]] void fail_as_diverged();
// Throws as diverged unless an optimiser can safely follow the gradient.
void require_sound(const Buffer<float>& gradient);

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
  // An iteration goes on updating until it has taken this many steps.
  virtual Index iteration_steps() const { return 0; }
  // Learns from what is stored, whether or not the need is met; no metrics if there is nothing.
  // If it throws, all that was learned before stands.
  virtual Metrics update(ThreadPool& pool) = 0;
  virtual const Policy& policy() const = 0;
  virtual void persist(const Archive& archive) = 0;
};

}  // namespace policysearch
