// A first guess for DDP. Over a long horizon DDP stops in poor local optima, such as a pendulum
// that never swings up. Short windows, each with several guesses, seldom do.
#pragma once

#include "policysearch/control/ddp.hpp"
#include "policysearch/guided/rollouts.hpp"

namespace policysearch {

struct WindowSearch {
  Index window;
  Index restarts;  // random guesses in each window, besides the policy's and the last window's
  DdpOptions effort;

  // The best plan for each window is followed for half of it.
  Table<double> controls(const Rollouts::World& world, std::span<const double> start, Random random,
                         Index& model_steps, ThreadPool& pool) const;
};

}  // namespace policysearch
