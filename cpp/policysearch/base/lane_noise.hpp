// Random packets, with an independent stream in each lane. Private: it includes Eigen.
#pragma once

#include <numbers>

#include "policysearch/base/random.hpp"
#include "policysearch/base/simd.hpp"

namespace policysearch::simd {

class LaneNoise {
 public:
  // Only the first `count` positions are read.
  LaneNoise(const Draws& draws, Purpose purpose, Index count = kLanes)
      : draws_(draws), purpose_(purpose), count_(std::min(count, kLanes)) {}

  // Uniform on the open interval (0, 1).
  Floats uniform() {
    if (drawn_ % 4 == 0) refill();
    return load(ready_[drawn_++ % 4].data());
  }
  Floats uniform(Floats low, Floats high) { return fma(uniform(), high - low, low); }
  Floats normal() {
    const Floats radius = sqrt(-2 * log(uniform()));
    return radius * cos(2 * std::numbers::pi * uniform());
  }

  // Two independent ones, for the price of one.
  std::array<Floats, 2> normal_pair() {
    const Floats radius = sqrt(-2 * log(uniform()));
    const Floats angle = 2 * std::numbers::pi * uniform();
    return {radius * cos(angle), radius * sin(angle)};
  }

 private:
  void refill() {
    Lanes<std::uint64_t> positions;
    Lanes<std::uint32_t> streams;
    for (Index lane = 0; lane < kLanes; ++lane) {
      positions[lane] = lane < count_ ? draws_.positions[lane] : 0;
      streams[lane] = draws_.streams != nullptr ? draws_.streams[lane] : low_word(lane);
    }
    const Words key = random_key(draws_.seed, purpose_, drawn_ / 4);
    const std::uint32_t first = low_word(draws_.first_stream);
    for (std::uint32_t lane = 0; lane < kLanes; ++lane) {
      const Words words = threefry(
          key, {first + streams[lane], low_word(positions[lane]), high_word(positions[lane]), 0});
      for (std::size_t word = 0; word < 4; ++word) {
        const auto odd = static_cast<std::int32_t>(words[word] >> 8U | 1U);
        ready_[word][lane] = static_cast<float>(odd) * 0x1p-24F;
      }
    }
  }

  Draws draws_;
  Purpose purpose_;
  Index count_;
  std::uint32_t drawn_ = 0;
  std::array<Lanes<float>, 4> ready_;
};

}  // namespace policysearch::simd
