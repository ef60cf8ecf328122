// A system as a pure function of a block of states, one to a lane. Unlike an Environment it keeps
// no books, so a caller that runs many short episodes can refill lanes as it likes.
#pragma once

#include "policysearch/base/random.hpp"
#include "policysearch/base/view.hpp"

namespace policysearch {

class LaneSystem {
 public:
  // Each has a row for a quantity, and a column for a lane. Lanes are used in whole packets.
  struct Blocks {
    Rows<float> states;
    Rows<float> observations;
    Rows<float> actions;  // valid in the action space
    float* rewards;
    float* terminal;  // 1 or 0
  };

  virtual ~LaneSystem() = default;

  virtual Index state_size() const = 0;
  // Fills the states and observations of the first `count` lanes.
  virtual void start(const Draws& draws, Index count, const Blocks& blocks) const = 0;
  // Advances them, and fills the rewards and flags. Says whether any lane is terminal.
  virtual bool step(const Draws& draws, Index count, const Blocks& blocks) const = 0;
};

}  // namespace policysearch
