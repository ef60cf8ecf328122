// What a model-based agent knows of its task before any trial: the state, the reward, and perhaps
// the dynamics.
#pragma once

#include "policysearch/env/dynamics.hpp"
#include "policysearch/learner/learner.hpp"

namespace policysearch {

class World {
 public:
  // `angles` are places in the observation. With `known`, no model is learned.
  World(Problem problem, Sizes angles, bool known);

  // Throws unless it has a reward, and all that a checkpoint cannot hold.
  void require_ready(std::string_view algorithm) const;

  // The state is the observation, unless this is needed to get from one to the other.
  std::shared_ptr<const Physics> observer() const {
    return on_state_ != 0 ? problem_.physics : nullptr;
  }
  Index states() const;
  Index actions() const { return problem_.spaces.action.size(); }
  const Sizes& state_angles() const {
    return on_state_ != 0 ? problem_.physics->angles() : angles_;
  }

  // Null if they are to be learned.
  std::shared_ptr<const Dynamics> dynamics() const;
  // The user's, or else the physics' own. It is missing if that is not data.
  std::optional<Reward> reward() const {
    return problem_.reward ? *problem_.reward : physics().reward();
  }
  const Sizes& reward_angles() const { return problem_.reward ? angles_ : physics().angles(); }
  const Physics& physics() const { return *problem_.physics; }

  void persist(const Archive& archive);

 private:
  Problem problem_;
  Sizes angles_;
  bool known_;
  std::uint8_t on_state_;
  std::uint8_t needs_dynamics_;
};

}  // namespace policysearch
