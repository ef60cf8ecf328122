#include "policysearch/base/random.hpp"

#include <cmath>
#include <numbers>

namespace policysearch {

std::uint64_t derive_seed(std::uint64_t seed, Purpose purpose, std::uint64_t index) {
  const Words words =
      threefry(random_key(seed, purpose, ~0U), {low_word(index), high_word(index), 0, 0});
  return std::uint64_t{words[1]} << 32U | words[0];
}

void Random::refill() {
  constexpr std::uint32_t kBlocks = 16;
  const Words key = key_;
  const Words first{low_word(blocks_), high_word(blocks_), low_word(stream_), high_word(stream_)};
  for (std::uint32_t block = 0; block < kBlocks; ++block) {
    const Words words = threefry(key, {first[0] + block, first[1], first[2], first[3]});
    for (std::size_t word = 0; word < 4; ++word) ready_[word * kBlocks + block] = words[word];
  }
  blocks_ += kBlocks;
  used_ = 0;
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

void Random::shuffle(std::span<Index> values) {
  for (Index last = std::ssize(values) - 1; last > 0; --last) {
    std::swap(values[last], values[below(last + 1)]);
  }
}

}  // namespace policysearch
