// The loops behind small_matrix.hpp, over packets or over single numbers. With single numbers and
// constant sizes, the compiler keeps whole matrices in registers. Private: it includes Eigen.
#pragma once

#include "policysearch/base/doubles.hpp"
#include "policysearch/base/small_matrix.hpp"

namespace policysearch::simd {

template <class T>
inline constexpr Index kWidthOf = std::is_same_v<T, double> ? 1 : kDoubles;

template <class T>
T load_as(const double* from) {
  if constexpr (std::is_same_v<T, double>) {
    return *from;
  } else {
    return load(from);
  }
}
inline void store(double* to, double value) { *to = value; }
inline double fma(double a, double b, double c) { return a * b + c; }

template <class T, Index kRows, Index kColumns>
void multiply_part(const SmallProduct& product, Index row, Index column) {
  std::array<std::array<T, kColumns>, kRows> sums;
  const auto for_each_sum = [&](const auto& visit) __attribute__((always_inline)) {
#pragma GCC unroll 8
    for (Index i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
      for (Index j = 0; j < kColumns; ++j) visit(i, j * kWidthOf<T>, sums[i][j]);
    }
  };
  if (const Rows<const double> start = product.start; start.rows > 0) {
    for_each_sum([&](Index i, Index j, T& sum) { sum = load_as<T>(start[row + i] + column + j); });
  } else {
    for_each_sum([](Index, Index, T& sum) { sum = 0; });
  }
  const Factor a = product.a;
  const double* from_a = a.data + row * a.row_stride;
  const double* from_b = product.b.data + column;
  for (Index k = product.b.rows; k > 0;
       --k, from_a += a.column_stride, from_b += product.b.columns) {
    for_each_sum([&](Index i, Index j, T& sum) {
      sum = fma(T(from_a[i * a.row_stride]), load_as<T>(from_b + j), sum);
    });
  }
  const Rows<double> c = product.c;
  for_each_sum([&](Index i, Index j, T& sum) { store(c[row + i] + column + j, sum); });
}

template <class T>
bool eliminate_in(Rows<const double> given, Index first, const std::uint8_t* free,
                  Rows<double> rows) {
  for (Index j = 0; j < rows.rows; ++j) {
    if (free != nullptr && free[j] == 0) continue;
    const double diagonal = given[j][first + j];
    if (!(diagonal > 0)) return false;
    const T scale = 1 / diagonal;
    double* pivot = rows[j];
    for (Index at = 0; at < rows.columns; at += kWidthOf<T>)
      store(pivot + at, load_as<T>(given[j] + at) * scale);
    for (Index i = 0; i < rows.rows; ++i) {
      if (i == j) continue;
      const T factor = -given[i][first + j];
      for (Index at = 0; at < rows.columns; at += kWidthOf<T>)
        store(rows[i] + at, fma(factor, load_as<T>(pivot + at), load_as<T>(given[i] + at)));
    }
    given = rows;
  }
  for (Index j = 0; free != nullptr && j < rows.rows; ++j) {
    for (Index at = 0; free[j] == 0 && at < rows.columns; at += kWidthOf<T>)
      store(rows[j] + at, T(0));
  }
  return true;
}

}  // namespace policysearch::simd
