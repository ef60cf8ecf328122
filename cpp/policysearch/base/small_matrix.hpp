// Kernels for the matrices of one time step, on which Eigen's general ones spend more in setting up
// than in arithmetic. Rows are padded, so there are no tail loops.
#pragma once

#include <array>
#include <cstdint>

#include "policysearch/base/buffer.hpp"

namespace policysearch {

inline constexpr Index kMaxDoubles = kPacketBytes / sizeof(double);
constexpr Index padded(Index columns) { return round_up(columns, kMaxDoubles); }

// Working rows on loan: see Scratch. They hold no particular values.
class ScratchRows : Scratch, public Rows<double> {
 public:
  ScratchRows(Index rows, Index columns)
      : Scratch(2 * rows * columns),
        Rows<double>{reinterpret_cast<double*>(Scratch::data()), rows, columns} {}
  using Rows<double>::data;
};

// A matrix with any strides, which is read one number at a time.
struct Factor {
  const double* data;
  Index row_stride;
  Index column_stride;

  template <class T>
  Factor(const Rows<T>& rows) : Factor(rows.data, rows.columns, 1) {}
  Factor(const double* first, Index down, Index across)
      : data(first), row_stride(down), column_stride(across) {}
  Factor transposed() const { return {data, column_stride, row_stride}; }
};

// c = start + a b, over c's rows, b's rows and the first `columns`, rounded up to packets. `start`
// may be c, or empty. With `lower`, what lies above the diagonal may be left out.
struct SmallProduct {
  Factor a;
  Rows<const double> b;
  Rows<const double> start;
  Rows<double> c;
  Index columns;
  bool lower = false;
};
void multiply(const SmallProduct& product);

// c = a b, or aᵀ b, for a square a that is zero above its diagonal. It does half the work.
void multiply_lower(Rows<const double> a, Rows<const double> b, Rows<double> c, Index columns,
                    bool transposed = false);

// Gauss-Jordan elimination among the rows that are `free` (with null, all), on the symmetric matrix
// that begins at column `first`. The other columns become that matrix's inverse times what they
// were, and the other rows zero. False if it is not positive definite. The result may overwrite
// what is given.
bool eliminate(Rows<const double> given, Index first, const std::uint8_t* free, Rows<double> rows);

// Makes the leading square of a symmetric matrix diagonal, and fills the rows of `vectors` with its
// eigenvectors. Unlike Eigen's solver, it allocates nothing and is quick to compile.
void diagonalize(Rows<double> matrix, Rows<double> vectors);
// Turns the negative eigenvalues of such a matrix positive. False if it has none to speak of.
bool make_convex(Rows<double> matrix);

// Σ aᵢ (bᵢ - originᵢ). The padding may hold anything.
double long_dot_from(const double* a, const double* b, const double* origin, Index count);
inline double dot_from(const double* a, const double* b, const double* origin, Index count) {
  if (count > 5) return long_dot_from(a, b, origin, count);
  // Reading a few numbers one by one is quicker than waiting for them to merge into a packet.
  double total = 0;
  for (Index i = 0; i < 5; ++i) {
    if (i < count) total += a[i] * (b[i] - origin[i]);
  }
  return total;
}

// result = a + factor · b, for rows that are padded. The result may be either of them.
inline void combine(const double* a, double factor, const double* b, Index count, double* result) {
  for (Index at = 0; at < count; at += kMaxDoubles) {
    std::array<double, kMaxDoubles> part;
    for (Index i = 0; i < kMaxDoubles; ++i) part[i] = a[at + i] + factor * b[at + i];
    for (Index i = 0; i < kMaxDoubles; ++i) result[at + i] = part[i];
  }
}

// Copies the lower triangle of the leading square to the upper.
inline void mirror_lower(Rows<double> matrix, Index size) {
  for (Index i = 1; i < size; ++i) {
    for (Index j = 0; j < i; ++j) matrix[j][i] = matrix[i][j];
  }
}

}  // namespace policysearch
