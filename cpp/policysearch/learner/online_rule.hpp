// What rules share that learn as each step comes in: the warm-up, the statistics that make units
// not matter, and iterations of a set number of steps. A rule supplies `learn`.
#pragma once

#include "policysearch/base/statistics.hpp"
#include "policysearch/experience/rollout.hpp"
#include "policysearch/learner/step_rule.hpp"

namespace policysearch {

struct OnlineOptions : StepOptions {
  Index warmup_steps = 1000;
  Index iteration_steps = 1000;

  OnlineOptions() { num_envs = 1; }
  void declare(OptionTable& table);
};

// A critic's output y stands for the value centre + unit · y.
struct ValueUnits {
  double centre = 0;
  double unit = 1;

  // The target of a temporal-difference update, in a critic's units as `next_value` is.
  float target(double reward, std::uint8_t outcome, double gamma, float next_value) const {
    const double onward = (outcome & kTerminated) != 0 ? 0 : gamma;
    return static_cast<float>((reward - (1 - onward) * centre) / unit + onward * next_value);
  }
};

// What a critic must do when the statistics move, for its values to stay as they were.
struct Adaptation {
  const Moments& observations;  // since the last time
  double factor;
  double shift;

  void apply(Approximator& critic) const {
    critic.adapt(observations);
    critic.transform_outputs(factor, shift);
  }
};

// A critic's values and errors over about the latest thousand steps, for the metrics.
class RecentErrors {
 public:
  void add(double value, double error) {
    const double share = ++count_ < 1000 ? 1 / count_ : 1e-3;
    value_ += share * (value - value_) + kAboveSubnormal;
    squared_error_ += share * (error * error - squared_error_) + kAboveSubnormal;
  }
  Metrics metrics() const;
  void persist(const Archive& archive);

 private:
  static constexpr double kAboveSubnormal = 1e-300;
  double count_ = 0;
  double value_ = 0;
  double squared_error_ = 0;
};

class OnlineRule : public StepRule {
 public:
  void act(Range environments, StepData& data) final {
    rollout_.act(behaviour(), environments, data);
  }
  void observe(Range environments, const StepData& data) final {
    rollout_.observe(environments, data);
  }
  void abandon_episodes() override { rollout_.abandon_episodes(); }

  Need need() const override;
  Index iteration_steps() const final { return options_.iteration_steps; }
  Metrics update(ThreadPool& pool) override;
  const Policy& policy() const final { return policy_; }
  void persist(const Archive& archive) override;

 protected:
  OnlineRule(const Setup& setup, const OnlineOptions& options, const Collection& collection = {});

  // Takes the next step of each of these environments, or else whole episodes. It must change
  // nothing that is learned if it throws.
  virtual void learn(const Transitions& steps, Chosen environments, ThreadPool& pool) = 0;
  virtual void adapt(const Adaptation& /*adaptation*/) {}
  virtual Metrics metrics() const = 0;
  virtual const Policy& behaviour() const { return policy_; }

  Policy& learned_policy() { return policy_; }
  const ValueUnits& units() const { return units_; }
  Index steps_seen() const { return seen_; }
  bool warming_up() const { return seen_ < options_.warmup_steps; }
  Index steps_since_warmup() const { return std::max<Index>(seen_ - options_.warmup_steps, 0); }
  Index stored_steps() const { return rollout_.steps(); }
  Index stored_episodes() const { return rollout_.episodes(); }
  double decay() const { return options_.decay(seen_); }
  double ease() const { return options_.ease(seen_); }

 private:
  void take_statistics();
  ValueUnits fitting_units() const;

  OnlineOptions options_;
  Policy policy_;
  Rollout rollout_;
  Transitions steps_;
  std::vector<Index> environments_;
  Index seen_ = 0;
  Index next_adaptation_;
  Moments observations_;
  Moments results_{2};  // the reward, and whether the step terminated
  ValueUnits units_;
};

}  // namespace policysearch
