// The replay memory. Each environment has a ring of rows, with an observation in its space's own
// type and the step taken from it. The observation that a step led to is that of the next row, so
// it needs a row of its own only where an episode was cut.
#pragma once

#include "policysearch/base/random.hpp"
#include "policysearch/experience/transitions.hpp"

namespace policysearch {

class Replay {
 public:
  // `capacity` counts the rows of all `count` environments. Memory is taken as they fill.
  Replay(const Spaces& spaces, Index count, Index capacity, bool keeps_log_probs);

  bool empty() const { return used_rings_ == 0; }
  void add(Index environment, const Transitions& steps, Index row);
  // Fills `batch` with steps drawn uniformly, with replacement. There must be some.
  void sample(Random& random, Transitions& batch) const;

  void persist(const Archive& archive);

 private:
  struct Ring {
    Buffer<std::uint8_t> bytes;
    Index newest = 0;
  };

  Index rows(const Ring& ring) const { return std::ssize(ring.bytes) / row_size_; }
  std::uint8_t* open_row(Ring& ring, const double* observation) const;
  void encode(const double* observation, std::uint8_t* target) const;
  void decode(const std::uint8_t* source, double* observation) const;
  void lay_out();

  Index observation_size_;
  Index action_size_;
  Index item_size_;
  bool keeps_log_probs_;
  Index ring_rows_;
  // A row is the outcome (kIdle if no step was taken), the reward, the action, the log probability
  // if it is kept, and the observation.
  Index observation_at_ = 0;
  Index row_size_ = 0;
  std::vector<Ring> rings_;
  Index used_rings_ = 0;
  Index most_rows_ = 0;
  std::vector<std::uint8_t> encoded_;
};

}  // namespace policysearch
