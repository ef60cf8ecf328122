// Kernels work on tiles of up to 64 samples, one to a SIMD lane, so that a tile's activations stay
// in the first-level cache and a layer of any width fills its packets.
#pragma once

#include <array>

#include "policysearch/base/buffer.hpp"
#include "policysearch/function/product.hpp"

namespace policysearch {

inline constexpr Index kTile = 64;

// How many samples a tile has, and how they are worked on.
struct Samples {
  Index count;
  Precision precision = Precision::kFloat;
  // A few samples may go through a network another way, which has no tangents or input gradients.
  bool always_in_lanes = false;
};

// One value for each sample of a tile.
using TileRow = std::array<float, kTile>;

// Quantities of a tile, one to a row: row i starts at `data + i * kTile`. The lanes between the
// last sample and the end of its packet hold finite numbers that mean nothing.
using Block = Rows<float>;

// Fills a block from consecutive rows of a sample-major matrix, or from chosen rows.
void load_block(Rows<const float> samples, Block block);
void load_block(Rows<const float> samples, std::span<const Index> chosen, Block block);
void store_block(Block block, Rows<float> samples);

class ScratchBlock : Scratch, public Block {
 public:
  explicit ScratchBlock(Index height)
      : Scratch(height * kTile), Block{Scratch::data(), height, kTile} {}
  using Block::data;
};

}  // namespace policysearch
