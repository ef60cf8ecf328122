// The inverse W of the Cholesky factor of a kernel matrix, so that K⁻¹ = WᵀW. Eliminating on [K |
// I] finds it in one sweep of matrix products. K is never stored, and the rest is kept in strips of
// columns, which the products stream through without packing.
#pragma once

#include "policysearch/base/small_matrix.hpp"
#include "policysearch/base/thread_pool.hpp"

namespace policysearch {

class InverseFactor {
 public:
  static constexpr Index kStrip = 32;
  // Writes K[rows, columns] to a tile kStrip wide, with finite numbers in its padding.
  using Source = FunctionRef<void(Range rows, Range columns, Rows<double> tile)>;

  explicit InverseFactor(Index size);

  // False if the matrix is not positive definite.
  bool factorize(Source source, ThreadPool& pool);
  double log_determinant() const { return log_determinant_; }

  Index strips() const { return ceil_div(size_, kStrip); }
  Range columns(Index strip) const { return Range{0, size_}.piece(strip, kStrip); }
  // K⁻¹ right, padded with zeros to whole strips.
  Buffer<double> solve(std::span<const double> right) const;
  // A tile of K⁻¹ on or below the diagonal, with zeros in its padding.
  void inverse_tile(Index row_strip, Index column_strip, Rows<double> tile) const;
  // W, with padded rows.
  Table<double> dense() const;

 private:
  // Rows above a strip's diagonal tile hold the upper Cholesky factor, and the others hold W.
  Rows<double> part(Index strip, Range rows) const {
    return {memory_[strip * size_ + rows.begin], rows.size(), kStrip};
  }
  bool invert_diagonal(Rows<const double> negated, Rows<double> inverse);

  Index size_;
  mutable Table<double> memory_;
  double log_determinant_ = 0;
};

}  // namespace policysearch
