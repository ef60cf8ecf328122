// Packets in double precision, for planning. Private: it includes Eigen.
#pragma once

#include "policysearch/base/simd.hpp"

namespace policysearch::simd {

using Doubles = Numbers<double>;
using DoubleMask = MaskOf<double>;
inline constexpr Index kDoubles = eigen::packet_traits<double>::size;

inline Doubles load(const double* from) { return eigen::ploadu<Doubles::Packet>(from); }
inline void store(double* to, Doubles value) { eigen::pstoreu(to, value.packet); }
inline Doubles fma(Doubles a, Doubles b, Doubles c) {
  return eigen::pmadd(a.packet, b.packet, c.packet);
}
inline Doubles select(DoubleMask mask, Doubles yes, Doubles no) {
  return eigen::pselect(mask.bits, yes.packet, no.packet);
}
inline Doubles zero_unless(DoubleMask mask, Doubles value) {
  return eigen::pand(mask.bits, value.packet);
}
// NaN in the first passes through.
inline Doubles min(Doubles a, Doubles b) { return select(b < a, b, a); }
inline Doubles max(Doubles a, Doubles b) { return select(a < b, b, a); }
inline Doubles clamp(Doubles value, Doubles low, Doubles high) {
  return min(max(value, low), high);
}
inline Doubles floor(Doubles x) { return eigen::pfloor(x.packet); }
inline Doubles sqrt(Doubles x) { return eigen::psqrt(x.packet); }
inline Doubles exp(Doubles x) { return eigen::pexp(x.packet); }
inline double sum(Doubles x) { return eigen::predux(x.packet); }
inline DoubleMask first_doubles(Index count) {
  return Doubles(eigen::plset<Doubles::Packet>(0.0)) < Doubles(count);
}

// Σₖ a[k] b[k], for one packet of columns.
inline Doubles column_dot(Rows<const double> a, Rows<const double> b, Index at) {
  Doubles total = 0;
  for (Index k = 0; k < a.rows; ++k) total = fma(load(a[k] + at), load(b[k] + at), total);
  return total;
}

// One number from each of the first `count` rows. The other lanes repeat the last.
inline Doubles gather(const double* first, Index stride, Index count) {
  if (count == 1) return *first;
  Doubles::Packet lanes;
#pragma GCC unroll 8
  for (Index lane = 0; lane < kDoubles; ++lane)
    lanes[lane] = first[std::min(lane, count - 1) * stride];
  return lanes;
}

inline void scatter(Doubles values, double* first, Index stride, Index count) {
  *first = values.packet[0];
  for (Index lane = 1; lane < count; ++lane) first[lane * stride] = values.packet[lane];
}

// The even and the odd terms are summed apart, because a rollout waits for the result.
[[gnu::always_inline]] inline Doubles polynomial(const std::array<double, 12>& terms, Doubles x) {
  const Doubles square = x * x;
  Doubles even = terms[10];
  Doubles odd = terms[11];
#pragma GCC unroll 5
  for (int i = 8; i >= 0; i -= 2) {
    even = fma(even, square, terms[i]);
    odd = fma(odd, square, terms[i + 1]);
  }
  return fma(odd, x, even);
}

// 2ˣ for x up to a little above 0, good to the last bits. It stops falling at 2⁻⁵⁰⁰. It takes half
// the instructions of Eigen's exp, and most of the time of moment matching goes here.
inline Doubles falling_exp2(Doubles x) {
  using Words [[gnu::vector_size(sizeof(Doubles::Packet))]] = std::uint64_t;
  constexpr std::array kTerms{1.0,
                              0.6931471805599453,
                              0.24022650695910158,
                              0.055504108664821625,
                              0.009618129107587256,
                              0.001333355814640647,
                              0.00015403530463724353,
                              1.5252733841556773e-05,
                              1.3215432535912375e-06,
                              1.0178057087733941e-07,
                              7.074194297288521e-09,
                              4.4558179083360645e-10};
  constexpr double kRounder = 0x1.8p52 + 1023;  // adding it leaves the exponent in the lowest bits
  x = eigen::pmax(x.packet, Doubles(-500).packet);
  const Doubles shifted = x + kRounder;
  const Doubles r = x - (shifted - kRounder);
  const Doubles power = std::bit_cast<Doubles::Packet>(std::bit_cast<Words>(shifted.packet) << 52U);
  return polynomial(kTerms, r) * power;
}

// Eigen 3.4 has neither in double precision. With x = r + π k, they are (-1)ᵏ times Taylor series
// in r.
template <int kFirstPower>
Doubles sinusoid(Doubles x) {
  constexpr auto kTerms = [] {
    std::array<double, 12> terms{1};
    for (int i = 1; i < 12; ++i)
      terms[i] = -terms[i - 1] / ((2 * i + kFirstPower) * (2 * i + kFirstPower - 1));
    return terms;
  }();
  constexpr double kRounder = 0x1.8p52;
  const Doubles k = fma(x, std::numbers::inv_pi, kRounder) - kRounder;
  const Doubles r =
      fma(k, -1.2246467991473532e-16, fma(k, -0x1.110b46p-25, fma(k, -0x1.921fb5p1, x)));
  const Doubles sign = fma(floor(0.5 * k), 4, fma(k, -2, 1));
  return polynomial(kTerms, r * r) * (kFirstPower == 1 ? sign * r : sign);
}
inline Doubles sin(Doubles x) { return sinusoid<1>(x); }
inline Doubles cos(Doubles x) { return sinusoid<0>(x); }

}  // namespace policysearch::simd
