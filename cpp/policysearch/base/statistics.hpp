// Means and variances, in double and in a fixed order of summation.
#pragma once

#include <vector>

#include "policysearch/base/state.hpp"

namespace policysearch {

bool all_finite(std::span<const double> values);
bool all_finite(std::span<const float> values);

// Whether even their squares are finite, with room to spare.
bool all_moderate(std::span<const float> values);

// Throws unless products of a few of them are finite. The error says where in `name`.
void require_moderate(Rows<const double> rows, std::string_view name);

// The mean and variance of each column of all the rows seen so far.
class Moments {
 public:
  explicit Moments(Index columns = 1) : mean_(columns), squares_(columns) {}
  explicit Moments(Rows<const double> rows);
  explicit Moments(std::span<const double> values)
      : Moments(Rows<const double>{values.data(), std::ssize(values), 1}) {}

  // `squares` are the sums of the squared deviations from the means.
  Moments(double count, std::vector<double> means, std::vector<double> squares)
      : count_(count), mean_(std::move(means)), squares_(std::move(squares)) {}

  void add(const double* row);
  void merge(const Moments& other);

  double count() const { return count_; }
  double mean(Index column = 0) const { return mean_[column]; }
  double variance(Index column = 0) const { return count_ > 0 ? squares_[column] / count_ : 0; }
  // The standard deviation, or 0 where the values differ by no more than rounding.
  double spread(Index column = 0) const;

  void persist(const Archive& archive);

 private:
  double count_ = 0;
  std::vector<double> mean_;
  std::vector<double> squares_;  // of the deviations from the mean
};

// Shifts and scales values to mean 0 and variance 1. Equal values all become 0.
void standardize(std::span<double> values);

// Shifts each column to mean 0.
void centre_columns(Rows<double> rows);

}  // namespace policysearch
