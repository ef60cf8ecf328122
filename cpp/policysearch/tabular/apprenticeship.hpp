// A warm start for value methods. The outputs of the starting policy rank the actions, but need not
// be their values, and learning those would at first scramble the ranking. So it goes on acting
// while a copy learns. Then the copy takes over, still pulled toward its choices by a margin
// (Hester et al. 2018).
#pragma once

#include "policysearch/experience/transitions.hpp"
#include "policysearch/policy/policy.hpp"

namespace policysearch {

class Apprenticeship {
 public:
  explicit Apprenticeship(Policy start) : other_(std::move(start)) {}

  // Whichever of the two learns. The copy takes the place of `acting` once `ease` is above 0.
  Policy& pupil(Policy& acting, double ease);
  // Closes `share` of the gap wherever the first policy's choice does not lead by `margin`.
  void correct(Policy& acting, const Transitions& steps, double margin, double share);
  void adapt(const Moments& observations) { other_.approximator().adapt(observations); }
  void persist(const Archive& archive);

 private:
  Policy other_;
  std::uint8_t has_taken_over_ = 0;
};

}  // namespace policysearch
