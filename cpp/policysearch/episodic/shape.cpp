#include "policysearch/episodic/shape.hpp"

#include <cmath>
#include <numeric>

#include "policysearch/base/linear_algebra.hpp"

namespace policysearch {

Shape::Shape(Form form, Index size, double diagonal)
    : form_(form), values_(form == Form::kFull ? size : 1, size) {
  add_identity(diagonal);
}

void Shape::add_scatter(double keep, Rows<const double> rows, std::span<const double> weights,
                        ThreadPool& pool) {
  if (form_ == Form::kFull) return add_lower_scatter(keep, rows, weights, values(), pool);
  double* variances = values_[0];
  pool.run_pieces(size(), std::max<Index>(64, 32768 / rows.rows), [&](Range part) {
    for (Index i = part.begin; i < part.end; ++i) variances[i] *= keep;
    for (Index row = 0; row < rows.rows; ++row) {
      const double* values = rows[row];
      const double weight = weights[row];
      for (Index i = part.begin; i < part.end; ++i) variances[i] += weight * values[i] * values[i];
    }
  });
  if (form_ == Form::kIsotropic) {
    std::fill_n(variances, size(),
                std::reduce(variances, variances + size()) / static_cast<double>(size()));
  }
}

void Shape::add_identity(double amount) {
  for (Index i = 0; i < size(); ++i) diagonal(i) += amount;
}

void Shape::exponentiate(ThreadPool& pool) {
  if (form_ != Form::kFull) {
    for (double& value : values_.flat()) value = std::exp(std::clamp(value, -10.0, 10.0));
    return;
  }
  // exp X ≈ (I + Y + Y² / 2)⁸ for Y = X / 8, and that base is ((I + Y)² + I) / 2.
  for (Index i = 0; i < size(); ++i) {
    for (Index j = 0; j <= i; ++j) values_[i][j] /= 8;
  }
  add_identity(1);
  for (int squaring = 0; squaring < 4; ++squaring) {
    for (Index i = 0; i < size(); ++i) {
      for (Index j = 0; j < i; ++j) values_[j][i] = values_[i][j];
    }
    const Table<double> base = values_;
    add_scatter(0, base.view(), std::vector<double>(size(), squaring == 0 ? 0.5 : 1), pool);
    if (squaring == 0) add_identity(0.5);
  }
}

bool Shape::factorize(ThreadPool& pool) {
  if (form_ == Form::kFull) return cholesky(values(), pool);
  const bool positive = std::ranges::all_of(
      values_.flat(), [](double value) { return value > 0 && value < HUGE_VAL; });
  for (double& value : values_.flat()) value = std::sqrt(value);
  return positive;
}

}  // namespace policysearch
