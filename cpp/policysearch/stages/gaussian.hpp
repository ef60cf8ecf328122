// Gaussians on a tape, and what a stage makes of one.
#pragma once

#include "policysearch/base/thread_pool.hpp"
#include "policysearch/optimize/tape.hpp"

namespace policysearch {

class VarMatrix {
 public:
  VarMatrix(Index rows, Index columns) : columns_(columns), entries_(rows * columns) {}

  Var& operator()(Index row, Index column) { return entries_[row * columns_ + column]; }
  const Var& operator()(Index row, Index column) const { return entries_[row * columns_ + column]; }
  void set_both(Index i, Index j, const Var& value) { (*this)(i, j) = (*this)(j, i) = value; }
  std::span<Var> flat() { return entries_; }

 private:
  Index columns_;
  std::vector<Var> entries_;
};

// A Gaussian over some numbers.
struct Belief {
  std::vector<Var> mean;
  VarMatrix covariance;

  explicit Belief(Index size) : mean(size), covariance(size, size) {}
  Index size() const { return std::ssize(mean); }
  Belief marginal(Chosen chosen) const;
};

// Constants, from a mean and a covariance that are checked.
Belief checked_belief(std::span<const double> mean, Rows<const double> covariance, Index size);

// Cov(input, output) is Cov(input) · gain. So is that of the output with anything else that is
// jointly Gaussian with the input, and no inverse is needed to find it.
struct Response {
  Belief output;
  VarMatrix gain;

  Response(Index inputs, Index outputs) : output(outputs), gain(inputs, outputs) {}
};

// What a stage needs besides its input. With no tape, no gradient is wanted.
struct Tracing {
  ThreadPool& pool;
  Tape* tape = nullptr;
  const double* parameters = nullptr;
  const Var* variables = nullptr;  // the same on the tape, made in a row

  Tracing from(Index first) const { return {pool, tape, parameters + first, variables + first}; }
  Var variable(double value) const { return tape != nullptr ? tape->variable(value) : value; }
};

// Cov(input, output)
VarMatrix cross_covariance(const Belief& input, const Response& response);
// The response of mean + gainᵀ (x - E x).
void fill_linear_covariance(const Belief& input, Response& response);

// The L of L Lᵀ. Directions with no variance get a trace of it.
VarMatrix lower_root(const VarMatrix& covariance, Index size);

}  // namespace policysearch
