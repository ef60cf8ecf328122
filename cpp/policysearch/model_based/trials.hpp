// What is read from the episodes so far: examples for a model, and where episodes start.
#pragma once

#include "policysearch/base/statistics.hpp"
#include "policysearch/learner/episode_rule.hpp"
#include "policysearch/model/regressor.hpp"
#include "policysearch/model_based/world.hpp"

namespace policysearch {

// Gaussians of equal weight, with a mean in each row and one covariance.
struct Starts {
  Table<double> means;
  Table<double> covariance;
};

class TrialData {
 public:
  explicit TrialData(const World& world);
  void add(const Episode& episode);

  Index steps() const { return actions_.rows(); }
  const Moments& observations() const { return observations_; }
  // From what the model reads to the state's change.
  Dataset examples() const;
  // One Gaussian if the episodes began close together. If not, a few episodes say little of where
  // the next will begin, so these are up to `count` of the states seen, the latest start first.
  Starts starts(Index count) const;

 private:
  Table<double> scattered(Index count, const Moments& begun, std::span<const double> spreads) const;
  bool is_angle(Index place) const;
  // An angle's is the shorter way round.
  double gap(double value, double origin, Index place) const;

  const World& world_;
  Moments observations_;
  Table<double> firsts_;
  Table<double> states_;
  Table<double> actions_;
  Table<double> changes_;
};

}  // namespace policysearch
