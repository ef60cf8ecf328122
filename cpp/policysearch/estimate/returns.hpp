// Discounted sums of rewards. Time runs down the rows, and each column is an environment.
#pragma once

#include "policysearch/experience/transitions.hpp"
#include "policysearch/policy/critic.hpp"

namespace policysearch {

// Gₜ = rₜ + γ Gₜ₊₁, starting again wherever the outcome is not kRunning.
void discounted_returns(Rows<const double> rewards, Rows<const std::uint8_t> outcomes, double gamma,
                        Rows<double> returns);

// γᵗ for each step, with t counted from the start of its episode.
void discounts_within(std::span<const Range> episodes, double gamma,
                      std::vector<double>& discounts);

// Generalised advantage estimation (Schulman et al. 2016). A truncated step bootstraps from its
// next value, and a terminated one does not, even if it is truncated too.
void generalized_advantages(Rows<const double> rewards, Rows<const double> values,
                            Rows<const double> next_values, Rows<const std::uint8_t> outcomes,
                            double gamma, double lambda, Rows<double> advantages);

// The same for a batch, with the critic's values. It keeps its memory from batch to batch.
class AdvantageEstimate {
 public:
  void compute(const Transitions& batch, const Critic& critic, double gamma, double lambda,
               ThreadPool& pool);

  Table<double> advantages;
  Table<double> targets;  // λ-returns, for the critic

 private:
  Table<double> values_;
  Table<double> next_values_;
  std::vector<Index> cuts_;
  Table<double> cut_observations_;
  Table<double> cut_values_;
};

// 1 - Var(errors) / Var(targets), or NaN if the targets are all equal.
double explained_variance(std::span<const double> errors, std::span<const double> targets);

}  // namespace policysearch
