// Fitting a critic to targets, by minibatch steps on the squared error.
#pragma once

#include "policysearch/estimate/gradient_sum.hpp"
#include "policysearch/optimize/optimizer.hpp"
#include "policysearch/policy/critic.hpp"

namespace policysearch {

struct Schedule {
  Index epochs;
  Index batch_size;
  double learning_rate;
};

// It keeps its memory from fit to fit.
class Regression {
 public:
  // The critic must have adapted to the observations already.
  void set_batch(Critic& critic, Rows<const double> observations, std::span<const double> targets,
                 ThreadPool& pool);
  void train(Critic& critic, Optimizer& optimizer, const Schedule& schedule, const Random& random,
             ThreadPool& pool);

 private:
  Table<float> inputs_;
  Buffer<float> targets_;
  RowOrder order_;
  GradientSum sum_;
};

// A whole fit by Adam, with a learning rate that falls to nothing. With no `epochs`, there are
// enough for about 4,000 steps.
void fit_critic(Critic& critic, Rows<const double> observations, std::span<const double> targets,
                std::optional<Index> epochs, Index batch_size, double learning_rate,
                std::uint64_t seed, ThreadPool& pool);

}  // namespace policysearch
