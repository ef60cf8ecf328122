#include "policysearch/function/tile.hpp"

#include "policysearch/base/simd.hpp"

namespace policysearch {
namespace {

using namespace simd;

template <class RowOf>
void load_rows(Index count, Block block, const RowOf& row_of) {
  const Index squares = block.rows / kLanes * kLanes;
  for (Index first = 0; first < count; first += kLanes) {
    const Index lanes = std::min(kLanes, count - first);
    Index column = 0;
    for (; lanes == kLanes && column < squares; column += kLanes) {
      transpose([&](Index lane) { return load(row_of(first + lane) + column); },
                [&](Index row, Floats values) { store(block[column + row] + first, values); });
    }
    for (; column < block.rows; ++column) {
      float* target = block[column] + first;
      store(target, 0);
      for (Index lane = 0; lane < lanes; ++lane) target[lane] = row_of(first + lane)[column];
    }
  }
}

}  // namespace

void load_block(Rows<const float> samples, Block block) {
  load_rows(samples.rows, block, [=](Index sample) { return samples[sample]; });
}

void load_block(Rows<const float> samples, std::span<const Index> chosen, Block block) {
  load_rows(std::ssize(chosen), block, [=](Index sample) { return samples[chosen[sample]]; });
}

void store_block(Block block, Rows<float> samples) {
  for (Index column = 0; column < samples.columns; ++column) {
    for (Index row = 0; row < samples.rows; ++row) samples[row][column] = block[column][row];
  }
}

}  // namespace policysearch
