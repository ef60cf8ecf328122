#include "policysearch/function/bfloat16.hpp"

#include <bit>
#include <cstring>

#include "policysearch/base/simd.hpp"

namespace policysearch {
namespace {

// The upper half of the result is the nearest bfloat16.
std::uint32_t rounded(float value) { return std::bit_cast<std::uint32_t>(value) + 0x8000U; }

// The spare packet keeps long rows in different cache sets.
Index row_stride(Index width) {
  return round_up(width, simd::kLanes) + (width > 64 ? simd::kLanes : 0);
}

void pair_rows(const float* source, Index stride, Index depth, Index width, Rows<float> words) {
  for (Index k = 0; k < depth; k += 2) {
    const float* __restrict even = source + k * stride;
    const float* __restrict odd = k + 1 < depth ? even + stride : even;
    const std::uint32_t kept = k + 1 < depth ? 0xFFFF0000U : 0;
    float* __restrict target = words[k / 2];
    for (Index i = 0; i < width; ++i) {
      target[i] = std::bit_cast<float>(rounded(even[i]) >> 16U | (rounded(odd[i]) & kept));
    }
  }
}

void pair_columns(const float* source, Index stride, Index depth, Rows<float> words) {
  for (Index row = 0; row < words.rows; ++row) {
    const float* __restrict values = source + row * stride;
    float* __restrict target = words[row];
    for (Index k = 0; k < depth / 2; ++k) {
      target[k] = std::bit_cast<float>(rounded(values[2 * k]) >> 16U |
                                       (rounded(values[2 * k + 1]) & 0xFFFF0000U));
    }
    if (depth % 2 != 0) target[depth / 2] = std::bit_cast<float>(rounded(values[depth - 1]) >> 16U);
  }
}

}  // namespace

bool has_bfloat16() {
#ifdef EIGEN_VECTORIZE_AVX512
  return __builtin_cpu_supports("avx512bf16") != 0;
#else
  return false;
#endif
}

Index packed_size(const Product& product) {
  return ceil_div(product.depth, 2) * (row_stride(product.columns) + row_stride(product.rows));
}

Product pack_pairs(const Product& product, float* memory) {
  Product packed = product;
  packed.depth = ceil_div(product.depth, 2);
  packed.b = memory;
  packed.b_stride = row_stride(product.columns);
  pair_rows(product.b, product.b_stride, product.depth, round_up(product.columns, simd::kLanes),
            {memory, packed.depth, packed.b_stride});
  float* a = memory + packed.depth * packed.b_stride;
  packed.a = a;
  if (product.a_depth_stride == 1) {
    packed.a_row_stride = packed.depth;
    pair_columns(product.a, product.a_row_stride, product.depth, {a, product.rows, packed.depth});
  } else {
    packed.a_depth_stride = row_stride(product.rows);
    pair_rows(product.a, product.a_depth_stride, product.depth, product.rows,
              {a, packed.depth, packed.a_depth_stride});
  }
  return packed;
}

}  // namespace policysearch
