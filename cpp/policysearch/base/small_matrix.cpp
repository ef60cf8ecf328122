#include "policysearch/base/small_matrix.hpp"

#include <cmath>
#include <utility>

#include "policysearch/base/small_kernels.hpp"

namespace policysearch {
namespace {

using namespace simd;

constexpr Index kBlockRows = 6;
constexpr Index kBlockPackets = kRegisters == 32 ? 4 : 2;

template <std::size_t... kShapes>
constexpr auto block_table(std::index_sequence<kShapes...> /*shapes*/) {
  return std::array{&multiply_part<Doubles, kShapes % kBlockRows + 1, kShapes / kBlockRows + 1>...};
}

void multiply_blocks(const SmallProduct& product) {
  static constexpr auto kBlocks =
      block_table(std::make_index_sequence<kBlockRows * kBlockPackets>());
  for (Index row = 0, rows = 0; row < product.c.rows; row += rows) {
    rows = next_block(product.c.rows - row, kBlockRows);
    const Index columns = product.lower ? std::min(product.columns, row + rows) : product.columns;
    for (Index done = 0, left = ceil_div(columns, kDoubles); left > 0;) {
      const Index packets = next_block(left, kBlockPackets);
      kBlocks[(packets - 1) * kBlockRows + rows - 1](product, row, done * kDoubles);
      done += packets;
      left -= packets;
    }
  }
}

}  // namespace

// A long sum goes in stretches, whose operands stay in the first-level cache for all the blocks.
void multiply(const SmallProduct& product) {
  constexpr Index kStretch = 48;
  const Index depth = product.b.rows;
  if (depth <= 2 * kStretch) return multiply_blocks(product);
  SmallProduct stretch = product;
  for (Index done = 0; done < depth; done += kStretch) {
    stretch.a.data = product.a.data + done * product.a.column_stride;
    stretch.b = product.b.slice({done, std::min(done + kStretch, depth)});
    multiply_blocks(stretch);
    stretch.start = product.c;
  }
}

void multiply_lower(Rows<const double> a, Rows<const double> b, Rows<double> c, Index columns,
                    bool transposed) {
  for (Index row = 0; row < c.rows; row += kBlockRows) {
    const Range rows{row, std::min(row + kBlockRows, c.rows)};
    const Factor part = transposed ? Factor(a[row] + row, 1, a.columns) : Factor(a.slice(rows));
    multiply({part,
              b.slice(transposed ? Range{row, c.rows} : Range{0, rows.end}),
              {},
              c.slice(rows),
              columns});
  }
}

bool eliminate(Rows<const double> given, Index first, const std::uint8_t* free, Rows<double> rows) {
  return eliminate_in<Doubles>(given, first, free, rows);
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
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < copy.columns; ++j) copy[i][j] = std::abs(matrix[i][i]) * vectors[i][j];
  }
  multiply({Factor(vectors).transposed(), copy, {}, matrix, size});
  return true;
}

double long_dot_from(const double* a, const double* b, const double* origin, Index count) {
  Doubles total = 0;
  for (Index at = 0; at < count; at += kDoubles) {
    total +=
        zero_unless(first_doubles(count - at), load(a + at) * (load(b + at) - load(origin + at)));
  }
  return sum(total);
}

}  // namespace policysearch
