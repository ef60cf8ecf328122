// The return that a closed loop is expected to earn, and its gradient in reverse mode.
#pragma once

#include "policysearch/model_based/closed_loop.hpp"
#include "policysearch/model_based/trials.hpp"

namespace policysearch {

// For the start and after each step: a row of means, and a row that holds the covariance.
struct Forecast {
  Table<double> means;
  Table<double> covariances;
};

// It never changes, so threads may share it.
class Predictor {
 public:
  struct Span {
    Index horizon;
    double gamma;
  };

  virtual ~Predictor() = default;

  // It fills the gradient by the loop's parameters, unless that is empty.
  double value(const ClosedLoop& loop, std::span<const double> parameters,
               std::span<double> gradient, ThreadPool& pool) const;
  // For starts that are one Gaussian.
  virtual Forecast forecast(const ClosedLoop& loop, std::span<const double> parameters,
                            ThreadPool& pool) const = 0;

 protected:
  // The expectation is a sum of shares that threads may work out at once. `gradient` may be null.
  virtual Index shares() const = 0;
  virtual double share(Index index, const ClosedLoop& loop, const double* parameters,
                       double* gradient, ThreadPool& pool) const = 0;
};

// PEGASUS (Ng and Jordan 2000): particles whose random numbers are drawn once, so that the return
// is a smooth function of the parameters. Unless `noisy`, they follow the model's mean.
std::unique_ptr<Predictor> make_particles(const Starts& starts, Predictor::Span span, Index count,
                                          bool noisy, Random random);

// The state is a Gaussian at every step (Deisenroth and Rasmussen 2011).
std::unique_ptr<Predictor> make_gaussians(const Starts& starts, Predictor::Span span);

}  // namespace policysearch
