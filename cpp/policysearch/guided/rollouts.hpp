// Trajectories in a model.
#pragma once

#include "policysearch/guided/guide.hpp"

namespace policysearch {

// Row t * count + i is step t of trajectory i.
class Rollouts {
 public:
  // Fills the actions for one step, which are clipped afterwards.
  using Choose = FunctionRef<void(Index t, Rows<const double> points,
                                  Rows<const double> observations, Rows<double> actions)>;
  struct World {
    const Dynamics& dynamics;
    const Cost& cost;
    const Limits& limits;
    const PolicyAtPoints& policy;  // for its observations
    Index horizon;
  };

  Rollouts(const World& world, Rows<const double> starts, Choose choose);
  // Of the policy's most likely actions.
  Rollouts(const World& world, Rows<const double> starts);

  Index count() const { return costs.rows(); }
  // Infinite if any of them has run away.
  double total_cost() const;

  Table<double> points;
  Table<double> observations;
  Table<double> actions;
  Table<double> costs;  // a row for each trajectory. Its last step's includes the terminal cost.
};

}  // namespace policysearch
