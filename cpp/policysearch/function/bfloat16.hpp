// Products on operands rounded to bfloat16, with sums in single precision. A processor with
// AVX512-BF16 multiplies two such pairs in the time of one pair of floats.
#pragma once

#include "policysearch/function/product.hpp"

namespace policysearch {

bool has_bfloat16();

// A 32-bit word holds two neighbours along the depth, the earlier in its low half. This writes the
// words of both operands into `memory`, and returns the same product over them, half as deep.
// `a` must be contiguous along its rows or along its depth.
Product pack_pairs(const Product& product, float* memory);
Index packed_size(const Product& product);

}  // namespace policysearch
