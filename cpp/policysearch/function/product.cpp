#include "policysearch/function/product.hpp"

#include "policysearch/base/buffer.hpp"
#include "policysearch/base/simd.hpp"
#include "policysearch/function/bfloat16.hpp"

namespace policysearch {
namespace {

using namespace simd;

// The sums of one block take three quarters of the registers.
constexpr Index kBlockRows = 6;
constexpr Index kBlockPackets = kRegisters == 32 ? 4 : 2;

Floats tanh_slope(Floats sum, Floats y) { return sum * fma(-y, y, 1); }
Floats relu_slope(Floats sum, Floats y) { return zero_unless(y > 0, sum); }

template <Index kRows, Index kPackets, bool kPairs>
void multiply_block(const Product& product, Index row, Index column) {
  std::array<std::array<Floats, kPackets>, kRows> sums;
  const auto for_each_sum = [&](const auto& visit) __attribute__((always_inline)) {
#pragma GCC unroll 6
    for (Index i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
      for (Index j = 0; j < kPackets; ++j) visit(i, j);
    }
  };
  for_each_sum([&](Index i, Index j) { sums[i][j] = 0; });

  const Index a_row_stride = product.a_row_stride;
  const Index a_depth_stride = product.a_depth_stride;
  const Index b_stride = product.b_stride;
  const float* a = product.a + row * a_row_stride;
  const float* b = product.b + column;
  for (Index k = product.depth; k > 0; --k, a += a_depth_stride, b += b_stride) {
    for_each_sum([&](Index i, Index j) {
      sums[i][j] =
          (kPairs ? fma_pairs : simd::fma)(a[i * a_row_stride], load(b + j * kLanes), sums[i][j]);
    });
  }

  const Index c_stride = product.c_stride;
  float* c = product.c + row * c_stride + column;
  const auto finish = [&](const auto& result) __attribute__((always_inline)) {
    for_each_sum([&](Index i, Index j) __attribute__((always_inline)) {
      const Index at = i * c_stride + j * kLanes;
      store(c + at, result(sums[i][j], at));
    });
  };
  const float* y = product.y == nullptr ? nullptr : product.y + (c - product.c);
  switch (product.finish) {
    case Finish::kAdd:
      return finish([&](Floats sum, Index at) { return sum + load(c + at); });
    case Finish::kRelu:
      return finish([&](Floats sum, Index) { return max(sum, 0); });
    case Finish::kTanhSlope:
      return finish([&](Floats sum, Index at) { return tanh_slope(sum, load(y + at)); });
    case Finish::kReluSlope:
      return finish([&](Floats sum, Index at) { return relu_slope(sum, load(y + at)); });
    case Finish::kStore:
    case Finish::kTanh:
      finish([&](Floats sum, Index) { return sum; });
  }
  if (product.finish != Finish::kTanh) return;
  // Its coefficients need the registers, so tanh takes the sums back from the cache.
  for (Index i = 0; i < kRows; ++i, c += c_stride) {
#pragma GCC unroll 8
    for (Index j = 0; j < kPackets; ++j) store(c + j * kLanes, tanh(load(c + j * kLanes)));
  }
}

template <bool kPairs, std::size_t... kShapes>
constexpr auto block_table(std::index_sequence<kShapes...> /*shapes*/) {
  return std::array{&multiply_block<kShapes % kBlockRows + 1, kShapes / kBlockRows + 1, kPairs>...};
}

template <bool kPairs>
void multiply_blocks(const Product& product) {
  static constexpr auto kBlocks =
      block_table<kPairs>(std::make_index_sequence<kBlockRows * kBlockPackets>());
  for (Index column = 0; column < product.columns; column += kBlockPackets * kLanes) {
    const Index packets = std::min(kBlockPackets, ceil_div(product.columns - column, kLanes));
    for (Index row = 0, rows = 0; row < product.rows; row += rows) {
      rows = next_block(product.rows - row, kBlockRows);
      kBlocks[(packets - 1) * kBlockRows + rows - 1](product, row, column);
    }
  }
}

// One row keeps the multipliers busy only if it has many sums under way.
template <std::size_t... kWidths>
void multiply_row(const Product& product, std::index_sequence<kWidths...> /*widths*/) {
  static constexpr std::array kBlocks{&multiply_block<1, kWidths + 1, false>...};
  const Index total = ceil_div(product.columns, kLanes);
  for (Index done = 0, packets = 0; done < total; done += packets) {
    packets = next_block(total - done, std::ssize(kBlocks));
    kBlocks[packets - 1](product, 0, done * kLanes);
  }
}

}  // namespace

void multiply(const Product& product, Precision precision) {
  if (product.rows == 1) return multiply_row(product, std::make_index_sequence<8>());
  constexpr Index kWorthPacking = 32;
  if (precision == Precision::kFloat ||
      std::min({product.rows, product.columns, product.depth}) < kWorthPacking) {
    return multiply_blocks<false>(product);
  }
  const Scratch memory(packed_size(product));
  multiply_blocks<true>(pack_pairs(product, memory.data()));
}

void multiply_by_transposed(const Product& product) {
  const Product p = product;
  const Index whole = p.depth / kLanes * kLanes;
  const Mask tail = first_lanes(p.depth - whole);
  for (Index i = 0; i < p.rows; ++i) {
    const float* a = p.a + i * p.a_row_stride;
    for (Index j = 0; j < p.columns; ++j) {
      const float* b = p.b + j * p.b_stride;
      Floats sums = whole < p.depth ? zero_unless(tail, load(a + whole) * load(b + whole)) : 0;
      for (Index k = 0; k < whole; k += kLanes) sums = fma(load(a + k), load(b + k), sums);
      float& c = p.c[i * p.c_stride + j];
      c = sum(sums) + (p.finish == Finish::kAdd ? c : 0);
    }
    if (p.y != nullptr)
      apply_slope(p.finish, p.y + i * p.c_stride, p.columns, p.c + i * p.c_stride);
  }
}

void apply_slope(Finish slope, const float* y, Index count, float* values) {
  for (Index at = 0; at < count; at += kLanes) {
    const Floats value = load(values + at);
    store(values + at, slope == Finish::kTanhSlope ? tanh_slope(value, load(y + at))
                                                   : relu_slope(value, load(y + at)));
  }
}

}  // namespace policysearch
