// The policy-gradient algorithms.
#pragma once

#include "policysearch/learner/learner.hpp"

namespace policysearch {

Algorithm reinforce();
Algorithm actor_critic();
Algorithm replay_actor_critic();
Algorithm a2c();
Algorithm ppo();
Algorithm npg();
Algorithm enac();
Algorithm trpo();
Algorithm copdac();
Algorithm ddpg();
Algorithm td3();
Algorithm sac();

}  // namespace policysearch
