#include "policysearch/model_based/world.hpp"

#include <utility>

#include "policysearch/base/error.hpp"

namespace policysearch {
namespace {

// Only what is written for a built-in task's hidden state needs it.
bool needs_state(const Problem& problem, bool known) {
  if (!problem.physics) return false;
  const Dimensions sizes = problem.physics->dimensions();
  if (sizes.states == problem.spaces.observation.size()) return false;
  return problem.dynamics ? problem.dynamics->dimensions() == sizes : known || !problem.reward;
}

}  // namespace

World::World(Problem problem, Sizes angles, bool known)
    : problem_(std::move(problem)),
      angles_(std::move(angles)),
      known_(known),
      on_state_(needs_state(problem_, known) ? 1 : 0),
      needs_dynamics_(problem_.dynamics ? 1 : 0) {}

Index World::states() const {
  return on_state_ != 0 ? physics().dimensions().states : problem_.spaces.observation.size();
}

std::shared_ptr<const Dynamics> World::dynamics() const {
  if (!known_) return nullptr;
  return needs_dynamics_ != 0 ? problem_.dynamics : problem_.physics;
}

void World::require_ready(std::string_view algorithm) const {
  if (on_state_ != 0 && !problem_.physics) {
    fail(
        "This agent has learned on a built-in task's state. Give env= that task's id when you load "
        "it.");
  }
  if (problem_.dynamics && !known_)
    fail(algorithm,
         " is set to learn its model, so it takes no dynamics. Use ModelBased with model='known'.");
  if (known_ && !dynamics())
    fail(
        "model='known' needs the dynamics, and a checkpoint does not hold them. Give dynamics=, or "
        "use model='gp'.");
  if (known_ && dynamics()->dimensions() != Dimensions{states(), actions()}) {
    fail("The dynamics must be for ", states(), " states and ", actions(), " actions, not ",
         dynamics()->dimensions().states, " and ", dynamics()->dimensions().controls, ".");
  }
  if (problem_.reward) {
    problem_.reward->gaps(problem_.spaces.observation.size(), angles_);
    problem_.reward->scales_of_actions(actions());
  } else if (!problem_.physics || physics().dimensions().states != states()) {
    fail(algorithm,
         " needs a reward that it can predict, and this environment has no reward function. Give "
         "reward=, such as ps.model.Saturating(goal, width), or use SAC, which learns from the "
         "rewards alone.");
  }
}

void World::persist(const Archive& archive) {
  archive.value("on_state", on_state_);
  archive.value("needs_dynamics", needs_dynamics_);
  if (problem_.dynamics) needs_dynamics_ = 1;
  std::uint8_t holds_reward = problem_.reward ? 1 : 0;
  archive.value("holds_reward", holds_reward);
  if (holds_reward == 0) return;
  // One that is given with the checkpoint takes its place.
  Reward held = archive.is_reading() ? Reward() : *problem_.reward;
  held.persist(archive / "reward");
  if (!problem_.reward) problem_.reward = std::make_shared<Reward>(std::move(held));
}

}  // namespace policysearch
