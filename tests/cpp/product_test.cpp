#include <gtest/gtest.h>

#include <cmath>

#include "policysearch/base/buffer.hpp"
#include "policysearch/base/machine.hpp"
#include "policysearch/base/random.hpp"
#include "policysearch/function/bfloat16.hpp"

namespace policysearch {
namespace {

// Eight significant bits.
double to_bfloat16(double value) {
  const double step = std::ldexp(1, std::ilogb(value) - 7);
  return std::round(value / step) * step;
}

TEST(Product, InBfloat16IsTheProductOfTheRoundedOperands) {
  if (instruction_set() == "avx512" && !has_bfloat16()) GTEST_SKIP() << "no AVX512-BF16";
  constexpr Index kStride = 144;
  Random random(0, Purpose::kShuffle);
  Table<float> a(kStride, kStride);
  Table<float> b = a;
  Table<float> c = a;
  for (Table<float>* table : {&a, &b}) {
    for (float& value : table->flat()) value = static_cast<float>(random.normal());
  }
  for (int trial = 0; trial < 40; ++trial) {
    const Index rows = 32 + random.below(100);
    const Index columns = 32 + random.below(100);
    const Index depth = 32 + random.below(100);
    const bool by_rows = trial % 2 == 0;
    multiply({rows, columns, depth, a[0], by_rows ? kStride : 1, by_rows ? 1 : kStride, b[0],
              kStride, c[0], kStride},
             Precision::kBfloat16);
    for (Index i = 0; i < rows; i += 1 + random.below(5)) {
      for (Index j = 0; j < columns; ++j) {
        double sum = 0;
        for (Index k = 0; k < depth; ++k)
          sum += to_bfloat16(by_rows ? a[i][k] : a[k][i]) * to_bfloat16(b[k][j]);
        ASSERT_NEAR(c[i][j], sum, 1e-4);
      }
    }
  }
}

}  // namespace

}  // namespace policysearch
