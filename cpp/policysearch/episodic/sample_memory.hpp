// The latest candidates with their returns, for rules that learn from more than one generation.
#pragma once

#include <cmath>

#include "policysearch/episodic/distribution_rule.hpp"

namespace policysearch {

class SampleMemory {
 public:
  SampleMemory(Index parameters, Index capacity) : capacity_(capacity), points_(0, parameters) {
    require_memory(
        3.0 * sizeof(double) * static_cast<double>(capacity) * static_cast<double>(parameters),
        "The samples to reuse", "Lower memory or population.");
  }

  // The newest come first.
  void add(const Generation& generation) {
    const Index fresh = generation.candidates.rows;
    const Index kept = std::clamp<Index>(capacity_ - fresh, 0, points_.rows());
    points_.resize(fresh + kept);
    std::copy_backward(points_[0], points_[kept], points_[fresh + kept]);
    std::ranges::copy(generation.candidates.flat(), points_[0]);
    returns_.resize(kept);
    returns_.insert(returns_.begin(), generation.returns.begin(), generation.returns.end());
  }

  Rows<const double> points() const { return points_.view(); }
  std::span<const double> returns() const { return returns_; }

  void persist(const Archive& archive) {
    archive.growing("memory.points", points_);
    archive.growing("memory.returns", returns_);
    const bool ranked = std::ranges::all_of(returns_, [](double x) { return x < HUGE_VAL; });
    archive.require(ranked && points_.rows() == std::ssize(returns_), "memory.returns");
  }

 private:
  Index capacity_;
  Table<double> points_;
  std::vector<double> returns_;
};

}  // namespace policysearch
