// Supervised training of a Gaussian policy's mean, on a weighted squared error.
#pragma once

#include "policysearch/optimize/optimizer.hpp"
#include "policysearch/policy/policy.hpp"

namespace policysearch {

// One to a row, in the policy's own units.
struct Lessons {
  explicit Lessons(const Spaces& spaces);
  Index size() const { return targets.rows(); }
  void append(const Lessons& more);
  void persist(const Archive& archive);

  Table<double> observations;
  Table<float> targets;
  Table<float> precisions;  // a matrix over the actions; with no rows, the identity
};

struct Imitation {
  Index steps;
  Index batch_size;
  double learning_rate;  // at the first step; it falls to nothing

  // Minimises the mean of e' precision e. An action beyond a bound is no error if its target is at
  // that bound. The normaliser must have adapted already.
  void train(Policy& policy, Optimizer& optimizer, const Lessons& lessons, Random random,
             ThreadPool& pool) const;
  // Takes its steps up any gradient, on random rows out of `count`.
  void follow(Policy& policy, Optimizer& optimizer, Index count, Random random,
              FunctionRef<const Buffer<float>&(Chosen rows)> gradient) const;
};

}  // namespace policysearch
