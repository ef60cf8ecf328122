#include "policysearch/stages/kernel.hpp"

#include "policysearch/base/doubles.hpp"

namespace policysearch {

using simd::Doubles, simd::kDoubles, simd::load, simd::store;

void fill_kernel(const Kernel& kernel, Range chosen, Rows<const double> points,
                 Rows<double> values) {
  constexpr Index kAtOnce = 4;  // centres, whose sums hide each other's latency
  for (Index first = 0; first < chosen.size(); first += kAtOnce) {
    const Index count = std::min(kAtOnce, chosen.size() - first);
    for (Index lane = 0; lane < values.columns; lane += kDoubles) {
      std::array<Doubles, kAtOnce> powers{0, 0, 0, 0};
      for (Index k = 0; k < kernel.centres.rows; ++k) {
        const Doubles x = load(points[k] + lane);
        const Doubles factor = -0.5 * std::numbers::log2e * kernel.precisions[k];
        const double* centres = kernel.centres[k] + chosen.begin + first;
#pragma GCC unroll 4
        for (Index i = 0; i < kAtOnce; ++i) {
          const Doubles gap = x - centres[std::min(i, count - 1)];
          powers[i] = fma(gap * factor, gap, powers[i]);
        }
      }
#pragma GCC unroll 4
      for (Index i = 0; i < kAtOnce; ++i)
        store(values[first + std::min(i, count - 1)] + lane, simd::falling_exp2(powers[i]));
    }
  }
}

void sum_kernel_slopes(const Kernel& kernel, Rows<const double> pulls, Rows<const double> points,
                       Rows<double> slopes) {
  // Σ pullᵢ (cᵢ - x) is one product, once both are measured from a centre to keep their digits.
  const Index inputs = kernel.centres.rows;
  const ScratchRows offsets(inputs + 1, pulls.rows);
  const ScratchRows sums(inputs + 1, pulls.columns);
  for (Index k = 0; k < inputs; ++k) {
    const double* centres = kernel.centres[k];
    std::transform(centres, centres + pulls.rows, offsets[k],
                   [origin = *centres](double centre) { return centre - origin; });
  }
  std::fill_n(offsets[inputs], pulls.rows, 1);
  multiply({offsets, pulls, {}, sums, pulls.columns});
  for (Index k = 0; k < inputs; ++k) {
    for (Index lane = 0; lane < pulls.columns; lane += kDoubles) {
      const Doubles back = kernel.centres[k][0] - load(points[k] + lane);
      store(slopes[k] + lane,
            kernel.precisions[k] * fma(back, load(sums[inputs] + lane), load(sums[k] + lane)));
    }
  }
}

}  // namespace policysearch
