// The value methods' updates (Sutton and Barto 2018, chapters 5, 6, 9 and 10): each moves the value
// of a state, or of a state and action, part of the way to a target.
#pragma once

#include "policysearch/estimate/gradient_sum.hpp"
#include "policysearch/experience/transitions.hpp"
#include "policysearch/policy/policy.hpp"

namespace policysearch {

enum class Target : std::uint8_t {
  kReturn,      // Monte Carlo, at every visit: the rest of the episode's discounted rewards
  kNextAction,  // SARSA: r + γ Q(s', a'), for the action that was taken next
  kBestAction,  // Q-learning: r + γ max Q(s', ·). For state values this is TD(0).
};

// Throws unless an action is one choice among a number of them.
void require_one_choice(const Space& actions, std::string_view what);

class Backups {
 public:
  // The share of an error to remove, given the pass of the observation and the output concerned.
  using Rate = FunctionRef<double(Pass&, Index output, double error)>;

  Backups(const Spaces& spaces, Index count, Target target, double gamma);

  // `values` has one output, or one for each action. Row i of `steps` is from `environments[i]`.
  // For kReturn, the steps are whole episodes.
  void learn(Approximator& values, const Policy& policy, const Transitions& steps,
             Chosen environments, Rate rate);
  void abandon_episodes() { std::ranges::fill(waiting_.outcomes.flat(), kIdle); }

  void persist(const Archive& archive);

 private:
  double onward_value(const Approximator& values, const Policy& policy, const Transitions& steps,
                      Index row);

  Target target_;
  double gamma_;
  // SARSA's latest step in each environment waits here for the next action; kIdle if there is none.
  // Choices and updates still come in the book's order, since taking a step involves no values.
  Transitions waiting_;
  Table<double> returns_;
  Table<double> probabilities_;
};

}  // namespace policysearch
