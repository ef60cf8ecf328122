#include "policysearch/base/small_matrix.hpp"

#include <cmath>
#include <utility>

#include "policysearch/base/doubles.hpp"

namespace policysearch {
namespace {

using namespace simd;

constexpr Index kBlockRows = 6;
constexpr Index kBlockPackets = kRegisters == 32 ? 4 : 2;

template <Index kRows, Index kPackets>
void multiply_block(const SmallProduct& product, Index row, Index column) {
  std::array<std::array<Doubles, kPackets>, kRows> sums;
  const auto for_each_sum = [&](const auto& visit) __attribute__((always_inline)) {
#pragma GCC unroll 6
    for (Index i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
      for (Index j = 0; j < kPackets; ++j) visit(i, j * kDoubles, sums[i][j]);
    }
  };
  if (const Rows<const double> start = product.start; start.data != nullptr) {
    for_each_sum([&](Index i, Index j, Doubles& sum) { sum = load(start[row + i] + column + j); });
  } else {
    for_each_sum([](Index, Index, Doubles& sum) { sum = 0; });
  }
  const auto [first, down, across] = product.a;
  const double* a = first + row * down;
  const double* b = product.b.data + column;
  for (Index k = product.b.rows; k > 0; --k, a += across, b += product.b.columns) {
    for_each_sum([&, down = down](Index i, Index j, Doubles& sum) {
      sum = fma(Doubles(a[i * down]), load(b + j), sum);
    });
  }
  const Rows<double> c = product.c;
  for_each_sum([&](Index i, Index j, Doubles& sum) { store(c[row + i] + column + j, sum); });
}

template <std::size_t... kShapes>
constexpr auto block_table(std::index_sequence<kShapes...> /*shapes*/) {
  return std::array{&multiply_block<kShapes % kBlockRows + 1, kShapes / kBlockRows + 1>...};
}

}  // namespace

void multiply(const SmallProduct& product) {
  static constexpr auto kBlocks =
      block_table(std::make_index_sequence<kBlockRows * kBlockPackets>());
  for (Index row = 0; row < product.c.rows; row += kBlockRows) {
    const Index rows = std::min(kBlockRows, product.c.rows - row);
    const Index columns = product.lower ? std::min(product.columns, row + rows) : product.columns;
    for (Index done = 0, left = ceil_div(columns, kDoubles); left > 0;) {
      // The last two blocks share evenly, since a narrow one runs at half the rate.
      const Index packets = left <= kBlockPackets ? left : std::min(kBlockPackets, (left + 1) / 2);
      kBlocks[(packets - 1) * kBlockRows + rows - 1](product, row, done * kDoubles);
      done += packets;
      left -= packets;
    }
  }
}

bool eliminate(Rows<const double> given, Index first, const std::uint8_t* free, Rows<double> rows) {
  for (Index j = 0; j < rows.rows; ++j) {
    if (free != nullptr && free[j] == 0) continue;
    const double diagonal = given[j][first + j];
    if (!(diagonal > 0)) return false;
    const Doubles scale = 1 / diagonal;
    double* pivot = rows[j];
    for (Index at = 0; at < rows.columns; at += kDoubles)
      store(pivot + at, load(given[j] + at) * scale);
    for (Index i = 0; i < rows.rows; ++i) {
      if (i == j) continue;
      const Doubles factor = -given[i][first + j];
      for (Index at = 0; at < rows.columns; at += kDoubles)
        store(rows[i] + at, fma(factor, load(pivot + at), load(given[i] + at)));
    }
    given = rows;
  }
  for (Index j = 0; free != nullptr && j < rows.rows; ++j) {
    for (Index at = 0; free[j] == 0 && at < rows.columns; at += kDoubles)
      store(rows[j] + at, Doubles(0));
  }
  return true;
}

// Cyclic Jacobi rotations.
void diagonalize(Rows<double> matrix, Rows<double> vectors) {
  constexpr int kSweeps = 30;
  const Index size = matrix.rows;
  std::ranges::fill(vectors.flat(), 0);
  double largest = 0;
  for (Index i = 0; i < size; ++i) {
    vectors[i][i] = 1;
    for (Index j = 0; j <= i; ++j) largest = std::max(largest, std::abs(matrix[i][j]));
  }
  bool rotated = true;
  for (int sweep = 0; rotated && sweep < kSweeps; ++sweep) {
    rotated = false;
    for (Index p = 0; p < size; ++p) {
      for (Index q = 0; q < p; ++q) {
        if (!(std::abs(matrix[p][q]) > 1e-15 * largest)) continue;
        rotated = true;
        const double cotangent = (matrix[q][q] - matrix[p][p]) / (2 * matrix[p][q]);
        const double tangent = std::copysign(1.0, cotangent) /
                               (std::abs(cotangent) + std::sqrt(1 + cotangent * cotangent));
        const double cosine = 1 / std::sqrt(1 + tangent * tangent);
        const auto rotate = [&](double& a, double& b) {
          a = cosine * (a - tangent * std::exchange(b, cosine * (b + tangent * a)));
        };
        for (Index i = 0; i < size; ++i) rotate(matrix[p][i], matrix[q][i]);
        for (Index i = 0; i < size; ++i) rotate(matrix[i][p], matrix[i][q]);
        for (Index i = 0; i < size; ++i) rotate(vectors[p][i], vectors[q][i]);
      }
    }
  }
}

bool make_convex(Rows<double> matrix) {
  const Index size = matrix.rows;
  const ScratchRows copy(size, matrix.columns);
  const ScratchRows vectors(size, matrix.columns);
  double trace = 0;
  for (Index i = 0; i < size; ++i) trace += std::abs(matrix[i][i]);
  std::ranges::copy(matrix.flat(), copy.data);
  for (Index i = 0; i < size; ++i) copy[i][i] += std::max(1e-10 * trace, 1e-300);
  if (eliminate(copy, 0, nullptr, copy)) return false;
  diagonalize(matrix, vectors);
  for (Index i = 0; i < size; ++i)
    scale_row(std::abs(matrix[i][i]), vectors[i], copy.columns, copy[i]);
  multiply({Factor(vectors).transposed(), copy, {}, matrix, size});
  return true;
}

double dot_from(const double* a, const double* b, const double* origin, Index count) {
  // Reading a few numbers one by one is quicker than waiting for them to merge into a packet.
  if (count <= 4) {
    double total = 0;
    for (Index i = 0; i < 4; ++i) total += i < count ? a[i] * (b[i] - origin[i]) : 0;
    return total;
  }
  Doubles total = 0;
  for (Index at = 0; at < count; at += kDoubles) {
    total +=
        zero_unless(first_doubles(count - at), load(a + at) * (load(b + at) - load(origin + at)));
  }
  return sum(total);
}

}  // namespace policysearch
