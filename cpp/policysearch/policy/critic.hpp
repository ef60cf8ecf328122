// A learned value of the observation. Its function works on standardised targets, and is adjusted
// when their statistics move so that its values stay (van Hasselt et al. 2016).
#pragma once

#include "policysearch/function/approximator.hpp"

namespace policysearch {

struct CriticOptions : FunctionOptions {
  void declare(OptionTable& table);
};

class Critic {
 public:
  Critic(const Space& observations, const FunctionOptions& options, std::uint64_t seed);

  const Approximator& approximator() const { return approximator_; }
  Approximator& approximator() { return approximator_; }

  void values(Rows<const double> observations, std::span<double> values, ThreadPool& pool) const;

  // Takes the targets into its statistics, and writes them in the function's units.
  void adapt_to_targets(std::span<const double> targets, Buffer<float>& scaled);

  void persist(const Archive& archive);

 private:
  double unit() const;

  Approximator approximator_;
  Moments targets_;
};

}  // namespace policysearch
