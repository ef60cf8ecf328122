// The register-tiled matrix product under every dense layer, with its activation fused in.
#pragma once

#include <cstdint>

#include "policysearch/base/view.hpp"

namespace policysearch {

// What becomes of each sum s on its way to the result c. The slopes turn a gradient by a layer's
// output into one by its input, given that output y.
enum class Finish : std::uint8_t {
  kStore,      // c = s
  kAdd,        // c += s
  kTanh,       // c = tanh s
  kRelu,       // c = max(s, 0)
  kTanhSlope,  // c = s (1 - y²)
  kReluSlope,  // c = s where y > 0
};

// c[i][j] = finish(Σₖ a(i, k) b[k][j]), summed in the order of k whatever the shape. Each element
// of `a` is broadcast, so it may have any strides and weights need no packing. Rows of `b`, `c` and
// `y` are used in whole packets, past `columns`.
struct Product {
  Index rows;
  Index columns;
  Index depth;
  const float* a;
  Index a_row_stride;
  Index a_depth_stride;
  const float* b;
  Index b_stride;
  float* c;
  Index c_stride;
  Finish finish = Finish::kStore;
  const float* y = nullptr;  // laid out like c
};

// In bfloat16 the operands of large products are rounded. Only use it where has_bfloat16().
enum class Precision : std::uint8_t { kFloat, kBfloat16 };

void multiply(const Product& product, Precision precision = Precision::kFloat);

// The same for a `b` that is stored transposed, b[j][k], and a_depth_stride = 1: one dot product
// for each result. It serves products with too few rows or columns to fill packets. It applies no
// activation, and writes past `columns` only for a slope.
void multiply_by_transposed(const Product& product);

// Multiplies whole packets of `values` by the slope of an activation whose outputs were `y`.
void apply_slope(Finish slope, const float* y, Index count, float* values);

}  // namespace policysearch
