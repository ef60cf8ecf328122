// Dynamics as a Gaussian mixture over transitions, fitted by expectation maximisation. Each cluster
// is a linear model. It is the prior for local fits (Levine and Abbeel 2014), and a rough model
// itself.
#pragma once

#include "policysearch/base/random.hpp"
#include "policysearch/base/thread_pool.hpp"
#include "policysearch/env/dynamics.hpp"

namespace policysearch {

class MixtureDynamics final : public Dynamics {
 public:
  // A transition is a row of a state, a control and the change of state.
  MixtureDynamics(Dimensions dimensions, std::vector<Index> angles, Rows<const double> transitions,
                  Index clusters, Random random, ThreadPool& pool);

  // It stays near the range of the data.
  void step(Rows<const double> points, Rows<double> next) const override;
  void linearize(Rows<const double> points, Rows<double> jacobians) const override;
  // The slope of a linear fit to a few nearby transitions, with the mixture as a normal-inverse-
  // Wishart prior that counts as `strength` of them. `jacobian` has the rows of [A B].
  void fit_locally(Rows<const double> transitions, double strength, Rows<double> jacobian) const;

 private:
  Index columns() const { return std::ssize(centre_); }
  void standardize(Rows<const double> rows, Index count, Rows<double> standard) const;
  void find_shares(Rows<const double> standard, Index known, Rows<double> shares) const;
  void fit_cluster(Index cluster, Rows<const double> standard, Rows<const double> shares,
                   Rows<const double> overall, ThreadPool& pool);

  std::vector<Index> angles_;
  std::vector<double> centre_;
  std::vector<double> spread_;
  std::vector<double> low_;
  std::vector<double> high_;
  Index clusters_;
  // The rest is in standard units. Affine maps have a row for each input and then one of offsets.
  Table<double> covariances_;  // for each cluster, the rows of its inputs
  Table<double> whitening_;    // clusters side by side
  Table<double> regression_;   // likewise
  Table<double> log_weights_;  // for each cluster, with the volume of its inputs and of it all
};

}  // namespace policysearch
