#include "policysearch/estimate/gradient_sum.hpp"

#include <numeric>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/simd.hpp"
#include "policysearch/function/tile.hpp"

namespace policysearch {
namespace {

constexpr Index kLeastChunk = 4 * kTile;
constexpr Index kMostChunks = 16;

Index chunk_size(Index samples) {
  return std::max(kLeastChunk, round_up(ceil_div(samples, kMostChunks), kTile));
}

}  // namespace

void add_to(Buffer<float>& sum, const Buffer<float>& term, Range part) {
  using namespace simd;
  float* target = sum.data();
  const float* source = term.data();
  for (Index i = part.begin; i < part.end; i += kLanes)
    store(target + i, load(target + i) + load(source + i));
}

Index GradientSum::chunks(Index samples) {
  return std::max<Index>(1, ceil_div(samples, chunk_size(samples)));
}

const Buffer<float>& GradientSum::over(Chosen rows, Index parameters, ThreadPool& pool,
                                       FunctionRef<void(Chosen, float*)> add) {
  const Index samples = std::ssize(rows);
  const Index count = chunks(samples);
  if (std::ssize(partial_sums_) < count) partial_sums_.resize(count);
  pool.run(count, [&](Index chunk) {
    Buffer<float>& sum = partial_sums_[chunk];
    sum.resize(parameters);
    std::memset(sum.data(), 0, sum.size() * sizeof(float));
    const Range part = Range{0, samples}.piece(chunk, chunk_size(samples));
    for (Index tile = 0; tile * kTile < part.size(); ++tile) {
      if (tile % 8 == 7) poll_interrupt();
      add(slice(rows, part.piece(tile, kTile)), sum.data());
    }
  });
  Buffer<float>& total = partial_sums_.front();
  for (Index chunk = 1; chunk < count; ++chunk)
    add_to(total, partial_sums_[chunk], {0, parameters});
  return total;
}

void side_by_side(ThreadPool& pool, Index batch_size, FunctionRef<void()> first,
                  FunctionRef<void()> second) {
  if (std::min<Index>(pool.threads(), GradientSum::chunks(batch_size)) > 3) {
    first();
    second();
  } else {
    pool.run_pair(first, second);
  }
}

Chosen RowOrder::all(Index count) {
  rows_.resize(count);
  std::iota(rows_.begin(), rows_.end(), 0);
  return rows_;
}

void RowOrder::for_each_minibatch(Index count, Index batch_size, Index epochs, Random random,
                                  FunctionRef<void(Chosen)> visit) {
  const Chosen rows = all(count);
  const Index batches = std::max<Index>(1, (count + batch_size / 2) / batch_size);
  for (Index epoch = 0; epoch < epochs; ++epoch) {
    if (batches > 1) random.shuffle(rows_);
    for (Index batch = 0; batch < batches; ++batch) {
      poll_interrupt();
      visit(slice(rows,
                  {batch * batch_size, batch + 1 == batches ? count : (batch + 1) * batch_size}));
    }
  }
}

}  // namespace policysearch
