#include "policysearch/base/statistics.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "policysearch/base/error.hpp"

namespace policysearch {
namespace {

// On the bits, because compilers vectorise a reduction of integers but not one of comparisons.
template <class Bits, class Real>
bool all_below(std::span<const Real> values, Real power_of_two) {
  constexpr auto kExponent = std::bit_cast<Bits>(std::numeric_limits<Real>::infinity());
  Bits largest = 0;
  for (const Real value : values)
    largest = std::max(largest, std::bit_cast<Bits>(value) & kExponent);
  return largest < std::bit_cast<Bits>(power_of_two);
}

// Sums term(value, column) down each column. Narrow rows are taken several at a time, to fill
// packets.
template <class Term>
std::vector<double> column_sums(Rows<const double> rows, const std::vector<double>& centre,
                                const Term& term) {
  const Index width = rows.columns * ceil_div(32, rows.columns);
  std::vector<double> centres(width);
  std::vector<double> sums(width);
  for (Index i = 0; i < width; ++i) centres[i] = centre[i % rows.columns];
  const Index total = rows.rows * rows.columns;
  for (Index start = 0; start < total; start += width) {
    const Index count = std::min(width, total - start);
    for (Index i = 0; i < count; ++i) sums[i] += term(rows.data[start + i] - centres[i]);
  }
  for (Index i = rows.columns; i < width; ++i) sums[i % rows.columns] += sums[i];
  sums.resize(rows.columns);
  return sums;
}

}  // namespace

bool all_finite(std::span<const double> values) {
  return all_below<std::uint64_t>(values, HUGE_VAL);
}
bool all_finite(std::span<const float> values) {
  return all_below<std::uint32_t>(values, HUGE_VALF);
}
bool all_moderate(std::span<const float> values) {
  return all_below<std::uint32_t>(values, 0x1p56F);
}

void require_moderate(Rows<const double> rows, std::string_view name) {
  const std::span<const double> all = rows.flat();
  const auto wild = std::ranges::find_if(all, [](double x) { return !(std::abs(x) < 1e100); });
  if (wild == all.end()) return;
  const Index at = wild - all.begin();
  fail("The ", name, " must be finite and below 1e100, but row ", at / rows.columns, ", column ",
       at % rows.columns, " is ", *wild, ".");
}

Moments::Moments(Rows<const double> rows) : Moments(rows.columns) {
  if (rows.rows == 0) return;
  count_ = static_cast<double>(rows.rows);
  // Measured from the first row, a constant column has exactly its value as its mean.
  std::copy_n(rows[0], rows.columns, mean_.begin());
  const std::vector<double> shifts = column_sums(rows, mean_, [](double x) { return x; });
  for (Index column = 0; column < rows.columns; ++column) mean_[column] += shifts[column] / count_;
  squares_ = column_sums(rows, mean_, [](double x) { return x * x; });
}

void Moments::add(const double* row) {
  const double share = 1 / ++count_;
  for (std::size_t column = 0; column < mean_.size(); ++column) {
    const double gap = row[column] - mean_[column];
    mean_[column] += share * gap;
    squares_[column] += (1 - share) * gap * gap;
  }
}

void Moments::merge(const Moments& other) {
  if (other.count_ == 0) return;
  const double share = other.count_ / (count_ + other.count_);
  for (std::size_t column = 0; column < mean_.size(); ++column) {
    const double gap = other.mean_[column] - mean_[column];
    mean_[column] += share * gap;
    squares_[column] += other.squares_[column] + count_ * share * gap * gap;
  }
  count_ += other.count_;
}

double Moments::spread(Index column) const {
  const double deviation = std::sqrt(variance(column));
  return deviation > 1e-13 * std::abs(mean_[column]) + 1e-150 ? deviation : 0;
}

void Moments::persist(const Archive& archive) {
  archive.value("count", count_);
  archive.fixed("mean", mean_);
  archive.fixed("squares", squares_);
}

void standardize(std::span<double> values) {
  const Moments moments(values);
  const double mean = moments.mean();
  const double scale = moments.spread() > 0 ? 1 / moments.spread() : 0;
  for (double& value : values) value = (value - mean) * scale;
}

void centre_columns(Rows<double> rows) {
  const Moments moments{Rows<const double>(rows)};
  for (Index row = 0; row < rows.rows; ++row) {
    for (Index i = 0; i < rows.columns; ++i) rows[row][i] -= moments.mean(i);
  }
}

}  // namespace policysearch
