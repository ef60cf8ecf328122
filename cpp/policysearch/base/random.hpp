// Counter-based random numbers: Threefry-4x32 with 13 rounds (Salmon, Moraes, Dror and Shaw 2011).
// A number depends only on what it is for, never on which thread drew it or on what was drawn
// before.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "policysearch/base/view.hpp"

namespace policysearch {

using Words = std::array<std::uint32_t, 4>;

[[gnu::always_inline]] inline Words threefry(const Words& key, Words x) {
  constexpr std::array<int, 16> kRotations{10, 26, 11, 21, 13, 27, 23, 5,
                                           6,  20, 17, 11, 25, 10, 18, 20};
  const std::array<std::uint32_t, 5> schedule{key[0], key[1], key[2], key[3],
                                              0x1BD11BDAU ^ key[0] ^ key[1] ^ key[2] ^ key[3]};
#pragma GCC unroll 13
  for (std::size_t round = 0; round < 13; ++round) {
    if (round % 4 == 0) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < 4; ++i) x[i] += schedule[(round / 4 + i) % 5];
      x[3] += static_cast<std::uint32_t>(round / 4);
    }
    std::uint32_t& first = x[round % 2 == 0 ? 1 : 3];
    std::uint32_t& second = x[round % 2 == 0 ? 3 : 1];
    x[0] += first;
    first = std::rotl(first, kRotations[round % 8 * 2]) ^ x[0];
    x[2] += second;
    second = std::rotl(second, kRotations[round % 8 * 2 + 1]) ^ x[2];
  }
  return x;
}

// Streams with different purposes are independent. Saved runs depend on these values.
enum class Purpose : std::uint8_t {
  kReset = 0,
  kDynamics = 1,
  kExploration = 2,
  kPolicyStart = 3,
  kCriticStart = 4,
  kShuffle = 5,
  kTraining = 6,
  kEvaluation = 7,
  kReplay = 8,
  kSensor = 9,
  kModel = 10,
};

constexpr std::uint32_t low_word(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
constexpr std::uint32_t high_word(std::uint64_t value) { return low_word(value >> 32U); }

inline Words random_key(std::uint64_t seed, Purpose purpose, std::uint32_t block = 0) {
  return {low_word(seed), high_word(seed), static_cast<std::uint32_t>(purpose), block};
}

// A seed of its own for item `index` of some purpose.
std::uint64_t derive_seed(std::uint64_t seed, Purpose purpose, std::uint64_t index = 0);

// One sequential stream, for work that a single thread does.
class Random {
 public:
  Random(std::uint64_t seed, Purpose purpose, std::uint64_t stream = 0)
      : key_(random_key(seed, purpose)), stream_(stream) {}

  std::uint32_t bits() {
    if (used_ == ready_.size()) refill();
    return ready_[used_++];
  }
  double uniform() { return (bits() + 0.5) * 0x1p-32; }
  double normal();
  // Uniform on [0, count), to within count / 2³².
  Index below(Index count) {
    return static_cast<Index>(bits() * static_cast<std::uint64_t>(count) >> 32U);
  }
  void shuffle(std::span<Index> values);

 private:
  void refill();

  Words key_;
  std::uint64_t stream_;
  std::uint64_t blocks_ = 0;
  std::array<std::uint32_t, 64> ready_{};
  std::size_t used_ = ready_.size();
};

// Names the random numbers of a batch: row i has stream `first_stream + i`, at `positions[i]`.
struct Draws {
  std::uint64_t seed;
  Index first_stream;
  const std::uint64_t* positions;
  const std::uint32_t* streams =
      nullptr;  // if given, these whole packets are added to the first stream

  Draws from(Index row) const {
    return streams == nullptr ? Draws{seed, first_stream + row, positions + row}
                              : Draws{seed, first_stream, positions + row, streams + row};
  }
};

}  // namespace policysearch
