// A finite Markov decision process, solved exactly (Sutton and Barto 2018, chapters 3 and 13).
#pragma once

#include <memory>

#include "policysearch/base/thread_pool.hpp"
#include "policysearch/env/environment.hpp"

namespace policysearch {

class Mdp {
 public:
  static constexpr double kMaxSize = 1e8;  // states² · actions
  static void require_size(Index states, Index actions);

  // `transitions` has a row for each state and action, and the mass that a row lacks ends the
  // episode. `rewards` is (states, actions).
  Mdp(Rows<const double> transitions, Rows<const double> rewards, std::span<const double> start);

  Index states() const { return rewards_.rows(); }
  Index actions() const { return rewards_.columns(); }
  Rows<const double> transitions() const { return transitions_.view(); }
  Rows<const double> rewards() const { return rewards_.view(); }
  std::span<const double> start() const { return start_; }

  // A policy `pi` is a (states, actions) table of probabilities.
  // V = (I - γ P)⁻¹ r
  std::vector<double> values(Rows<const double> pi, double gamma, ThreadPool& pool) const;
  // Q = r + γ P V, as (states, actions)
  std::vector<double> action_values(Rows<const double> pi, double gamma, ThreadPool& pool) const;
  // η = (I - γ Pᵀ)⁻¹ p₀
  std::vector<double> visits(Rows<const double> pi, double gamma, ThreadPool& pool) const;
  // μ = η / Σ η
  std::vector<double> distribution(Rows<const double> pi, double gamma, ThreadPool& pool) const;
  // The policy gradient theorem: ∂ p₀ᵀV / ∂π(a | s) = η(s) Q(s, a)
  std::vector<double> gradient(Rows<const double> pi, double gamma, ThreadPool& pool) const;

 private:
  void check(Rows<const double> pi, double gamma) const;
  Table<double> chain(Rows<const double> pi, ThreadPool& pool) const;
  void require_endings(Rows<const double> pi, Rows<const double> chain,
                       const std::vector<bool>& among) const;

  Table<double> transitions_;
  Table<double> rewards_;
  std::vector<double> start_;
  std::vector<bool> ends_;  // whether a state and action can end the episode
};

// The process as an environment with no time limit. An episode's last observation is its last
// state.
Problem mdp_problem(const std::shared_ptr<const Mdp>& mdp);

}  // namespace policysearch
