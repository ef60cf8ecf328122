// The whole controller: normaliser, function, distribution, and the scaling and clipping of
// actions. What was evaluated is what is saved. Its const methods may be called from many threads
// at once.
#pragma once

#include "policysearch/function/approximator.hpp"
#include "policysearch/policy/action_map.hpp"
#include "policysearch/policy/distribution.hpp"

namespace policysearch {

struct PolicyOptions : FunctionOptions {
  double initial_std = 0.5;
  // For continuous actions with finite bounds, as SAC has them: the spread depends on the
  // observation, and tanh takes the place of clipping. The algorithm decides, so it is no option.
  bool squash = false;
  // As model-based search has it: see function/bounded.hpp. Only this kind reads angles.
  bool bounded = false;
  Sizes angles;
  // It was fitted to a controller, so learners that start from it take care not to undo that.
  bool cloned = false;
  // Of a movement primitive: its steps, and its start in own units (by default the middle of the
  // range).
  std::optional<double> duration;
  std::vector<double> start;

  void declare(OptionTable& table) { declare_with(table, {"dmp"}); }
  void declare_with(OptionTable& table, const std::vector<std::string>& clocked_kinds);
  // For the methods that need a function of the observation.
  void declare_unclocked(OptionTable& table);
  void declare_bounded(OptionTable& table);
  void declare_angles(OptionTable& table);

 private:
  void declare_initial_std(OptionTable& table);
};

// action = actions[t] + gains[t] (observation - observations[t]), with normal noise. `gains` has a
// row for each action of each step.
struct LinearSchedule {
  Table<double> observations;
  Table<double> actions;
  Table<double> gains;
  Table<double> spreads;
};

class Policy {
 public:
  Policy(const Spaces& spaces, const PolicyOptions& options, std::uint64_t seed);
  // A movement primitive, from its start and its parameters (see PrimitiveBasis) in the action's
  // units.
  static Policy primitive(const Spaces& spaces, std::span<const double> start,
                          Rows<const double> parameters, double duration);
  // After its last step it goes on as at that one.
  static Policy scheduled(const Spaces& spaces, const LinearSchedule& schedule);
  static Policy read(const Archive& archive);
  // Reading needs a policy of the same design, which `read` makes.
  void persist(const Archive& archive);

  const Spaces& spaces() const { return design_->spaces; }
  const PolicyOptions& options() const { return design_->options; }
  const Distribution& distribution() const {
    return epsilon() ? *design_->greedy : *design_->distribution;
  }
  const ActionMap& action_map() const { return design_->action_map; }
  const Approximator& approximator() const { return approximator_; }
  Approximator& approximator() { return approximator_; }
  Head head(const Pass& pass) const;

  // A policy with a clock reads `clocked` rows in place of observations. They end with the step of
  // the episode, counted from 0, and a movement primitive's hold nothing else.
  void clocked(const double* observation, double step, double* row) const;
  Index inputs() const {
    return (options().kind == "dmp" ? 0 : spaces().observation.size()) + (has_clock() ? 1 : 0);
  }
  bool has_clock() const { return design_->has_clock; }
  [[noreturn]] static void refuse_clock(std::string_view what);

  // Of continuous actions around the mean, in own units. A spread that varies stays as it is.
  void set_spread(double spread);

  void mark_as_cloned();

  // With an ε, the outputs are the values of discrete actions, and choices are ε-greedy.
  std::optional<double> epsilon() const {
    return epsilon_ < 0 ? std::nullopt : std::optional<double>(epsilon_);
  }
  void set_epsilon(std::optional<double> epsilon) {
    epsilon_ = static_cast<float>(epsilon.value_or(-1));
  }

  // The most likely action for each observation, valid in the action space.
  void act(Rows<const double> observations, Rows<double> actions) const;
  // The same from a pass that has its outputs.
  void write_mode(const Pass& pass, Rows<double> actions) const;
  // Draws in the policy's own units: see ActionMap.
  void sample(Rows<const double> observations, const Draws& draws, Rows<float> actions,
              float* log_probs) const;
  // Draws, made valid in the action space.
  void sample(Rows<const double> observations, const Draws& draws, Rows<double> actions) const;
  // Of actions in the space's units. For numbers it is the density of the unclipped Gaussian.
  void log_prob(Rows<const double> observations, Rows<const double> actions,
                double* log_probs) const;
  // Of every category of every choice, side by side.
  void probabilities(Rows<const double> observations, Rows<double> probabilities) const;

 private:
  // What learning never changes, shared so that a copy costs no more than its parameters.
  struct Design {
    Spaces spaces;
    PolicyOptions options;
    std::shared_ptr<const Distribution> distribution;
    std::shared_ptr<const Distribution> greedy;
    ActionMap action_map;
    bool has_clock;
  };
  static std::shared_ptr<const Design> design(const Spaces& spaces, const PolicyOptions& options);

  static Approximator make_approximator(const Design& design);

  template <class Visit>
  void for_each_pass(Rows<const double> observations, const Visit& visit) const;

  std::shared_ptr<const Design> design_;
  Approximator approximator_;
  float epsilon_ = -1;
};

}  // namespace policysearch
