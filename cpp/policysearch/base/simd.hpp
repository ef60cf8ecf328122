// Eigen's packets behind ordinary operators, so that one kernel serves AVX-512, AVX2, SSE and NEON.
// Private: only source files and other private headers include it, so Eigen stays inside.
#pragma once

#if defined(__GNUC__) && !defined(__clang__) && defined(__x86_64__)
// GCC 12 reports its own AVX-512 intrinsics as reading uninitialised values.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

// Otherwise GCC turns one-instruction primitives into calls in large kernels.
#define EIGEN_STRONG_INLINE inline __attribute__((always_inline))

#include <Eigen/Core>
#include <array>
#include <bit>
#include <numbers>

#include "policysearch/base/buffer.hpp"

namespace policysearch::simd {

namespace eigen = Eigen::internal;
using Packet = eigen::packet_traits<float>::type;

inline constexpr Index kLanes = eigen::packet_traits<float>::size;
#if defined(EIGEN_VECTORIZE_AVX512) || EIGEN_ARCH_ARM64
inline constexpr int kRegisters = 32;
#else
inline constexpr int kRegisters = 16;
#endif
static_assert(kLanes >= 4 && kMaxLanes % kLanes == 0);

template <class Scalar>
struct MaskOf {
  eigen::packet_traits<Scalar>::type bits;

  friend MaskOf operator&(MaskOf a, MaskOf b) { return {eigen::pand(a.bits, b.bits)}; }
  friend MaskOf operator|(MaskOf a, MaskOf b) { return {eigen::por(a.bits, b.bits)}; }
};

template <class Scalar>
struct Numbers {
  using Packet = eigen::packet_traits<Scalar>::type;
  using Mask = MaskOf<Scalar>;
  Packet packet;

  Numbers() = default;
  Numbers(Packet value) : packet(value) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Numbers(Number value) : packet(eigen::pset1<Packet>(static_cast<Scalar>(value))) {}

  friend Numbers operator+(Numbers a, Numbers b) { return eigen::padd(a.packet, b.packet); }
  friend Numbers operator-(Numbers a, Numbers b) { return eigen::psub(a.packet, b.packet); }
  friend Numbers operator*(Numbers a, Numbers b) { return eigen::pmul(a.packet, b.packet); }
  friend Numbers operator/(Numbers a, Numbers b) { return eigen::pdiv(a.packet, b.packet); }
  friend Numbers operator-(Numbers a) { return eigen::pnegate(a.packet); }
  Numbers& operator+=(Numbers other) { return *this = *this + other; }
  Numbers& operator-=(Numbers other) { return *this = *this - other; }
  Numbers& operator*=(Numbers other) { return *this = *this * other; }

  friend Mask operator<(Numbers a, Numbers b) { return {eigen::pcmp_lt(a.packet, b.packet)}; }
  friend Mask operator<=(Numbers a, Numbers b) { return {eigen::pcmp_le(a.packet, b.packet)}; }
  friend Mask operator>(Numbers a, Numbers b) { return b < a; }
  friend Mask operator>=(Numbers a, Numbers b) { return b <= a; }
  friend Mask operator==(Numbers a, Numbers b) { return {eigen::pcmp_eq(a.packet, b.packet)}; }
};

using Floats = Numbers<float>;
using Mask = MaskOf<float>;

inline Floats load(const float* from) { return eigen::ploadu<Packet>(from); }
inline void store(float* to, Floats value) { eigen::pstoreu(to, value.packet); }
inline Floats fma(Floats a, Floats b, Floats c) {
  return eigen::pmadd(a.packet, b.packet, c.packet);
}
inline Floats select(Mask mask, Floats yes, Floats no) {
  return eigen::pselect(mask.bits, yes.packet, no.packet);
}
inline Floats zero_unless(Mask mask, Floats value) { return eigen::pand(mask.bits, value.packet); }
inline Floats min(Floats a, Floats b) { return eigen::pmin(a.packet, b.packet); }
inline Floats max(Floats a, Floats b) { return eigen::pmax(a.packet, b.packet); }
inline Floats clamp(Floats value, Floats low, Floats high) { return min(max(value, low), high); }
inline Floats abs(Floats x) { return eigen::pabs(x.packet); }
// See systems/system.hpp.
inline Floats clip_control(Floats value, double low, double high) {
  return clamp(value, low, high);
}
inline Floats floor(Floats x) { return eigen::pfloor(x.packet); }
inline Floats sqrt(Floats x) { return eigen::psqrt(x.packet); }
inline Floats exp(Floats x) { return eigen::pexp(x.packet); }
inline Floats log(Floats x) { return eigen::plog(x.packet); }
inline float sum(Floats x) { return eigen::predux(x.packet); }

// x = rest + π k, with the parity of k as a sign bit. It is as good as x itself, up to |x| = 10⁵.
struct HalfTurns {
  explicit HalfTurns(Floats x) {
    using Integers = eigen::unpacket_traits<Packet>::integer_packet;
    constexpr float kRounder = 0x1.8p23F;  // adding it leaves k in the lowest bits
    const Floats shifted = fma(x, std::numbers::inv_pi, kRounder);
    const Floats k = shifted - kRounder;
    rest = fma(k, -6.27832957e-7, fma(k, -9.67025757e-4, fma(k, -3.140625, x)));
    sign = eigen::preinterpret<Packet>(
        eigen::plogical_shift_left<31>(eigen::preinterpret<Integers>(shifted.packet)));
  }

  Floats rest;
  Packet sign;
};

// Minimax polynomials. They take a third of the instructions of Eigen's, and the two share the
// reduction of one angle: this is most of the work of stepping a pendulum or an arm.
inline Floats sin(Floats x) {
  const HalfTurns turns(x);
  const Floats s = turns.rest * turns.rest;
  const Floats odd =
      fma(fma(fma(2.60710651e-06, s, -0.000198103512), s, 0.00833307878), s, -0.166666601);
  return eigen::pxor(clamp(fma(odd * s, turns.rest, turns.rest), -1, 1).packet, turns.sign);
}

inline Floats cos(Floats x) {
  const HalfTurns turns(x);
  const Floats s = turns.rest * turns.rest;
  const Floats even =
      fma(fma(fma(fma(-2.60586851e-07, s, 2.47608834e-05), s, -0.00138883849), s, 0.0416666394), s,
          -0.499999995);
  return eigen::pxor(fma(even, s, 1).packet, turns.sign);
}

// A minimax rational function, good to a relative 6e-7. It takes two thirds of the instructions of
// Eigen's, and a fifth of a small network's time goes here.
inline Floats tanh(Floats x) {
  x = clamp(x, -7.8, 7.8);
  const Floats s = x * x;
  const Floats odd = fma(fma(fma(45.987453, s, 11710.081), s, 509730.62), s, 3936889.8);
  const Floats even = fma(fma(fma(s + 952.6322, s, 94137.2), s, 1822024.6), s, 3936889.8);
  return x * odd / even;
}

// eˣ - 1 - x, without the cancellation that would swamp it for small x.
inline Floats exp_beyond_linear(Floats x) {
  const Floats series = x * x * fma(x, fma(x, fma(x, 1.0 / 120, 1.0 / 24), 1.0 / 6), 0.5);
  return select(abs(x) < 0.2, series, exp(x) - 1 - x);
}

// sum + the products of the two pairs of bfloat16 in each lane. See function/bfloat16.hpp. Without
// AVX-512 this only lets the tests run: it is slower than working in floats.
inline Floats fma_pairs(Floats a, Floats b, Floats sum) {
#ifdef EIGEN_VECTORIZE_AVX512
  // Not the intrinsic, which would make the whole build need the instruction.
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum.packet) : "v"(a.packet), "v"(b.packet));
  return sum;
#else
  using Words [[gnu::vector_size(sizeof(Packet))]] = std::uint32_t;
  const auto half = [](Floats pairs, bool low) -> Floats {
    const auto words = std::bit_cast<Words>(pairs.packet);
    return std::bit_cast<Packet>(low ? words << 16U : words & 0xFFFF0000U);
  };
  return fma(half(a, true), half(b, true), fma(half(a, false), half(b, false), sum));
#endif
}

inline Mask first_lanes(Index count) { return Floats(eigen::plset<Packet>(0.0F)) < Floats(count); }

// Transposes kLanes packets as a square: `read(i)` gives row i, and `write(j, packet)` takes column
// j.
template <class Read, class Write>
void transpose(const Read& read, const Write& write) {
  eigen::PacketBlock<Packet, kLanes> square;
#pragma GCC unroll 16
  for (Index i = 0; i < kLanes; ++i) square.packet[i] = Floats(read(i)).packet;
  eigen::ptranspose(square);
#pragma GCC unroll 16
  for (Index j = 0; j < kLanes; ++j) write(j, Floats(square.packet[j]));
}

// One value to a lane, for the parts of a kernel that are plain loops.
template <class T>
using Lanes = std::array<T, kLanes>;

inline Lanes<float> unpack(Floats value) {
  Lanes<float> lanes;
  store(lanes.data(), value);
  return lanes;
}

}  // namespace policysearch::simd
