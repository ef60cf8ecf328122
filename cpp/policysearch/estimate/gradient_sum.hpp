// Sums gradients over samples, in chunks that depend on the number of samples alone and in a fixed
// order, so that any number of threads gives the same bits.
#pragma once

#include <vector>

#include "policysearch/base/buffer.hpp"
#include "policysearch/base/random.hpp"
#include "policysearch/base/thread_pool.hpp"

namespace policysearch {

// sum += term, over a range that begins at a whole packet.
void add_to(Buffer<float>& sum, const Buffer<float>& term, Range part);

class GradientSum {
 public:
  static Index chunks(Index samples);

  // Calls `add(tile, gradient)` for each tile of the rows. The result lasts until the next call.
  const Buffer<float>& over(Chosen rows, Index parameters, ThreadPool& pool,
                            FunctionRef<void(Chosen, float*)> add);

 private:
  std::vector<Buffer<float>> partial_sums_;
};

// Runs two trainings that share nothing they change. Small batches cannot be split by rows with any
// gain, so each training takes a core; large ones take all the cores in turn, if there are many.
void side_by_side(ThreadPool& pool, Index batch_size, FunctionRef<void()> first,
                  FunctionRef<void()> second);

// The rows of a batch, in order or in shuffled minibatches.
class RowOrder {
 public:
  Chosen all(Index count);
  // A remainder of less than half a minibatch joins the one before it.
  void for_each_minibatch(Index count, Index batch_size, Index epochs, Random random,
                          FunctionRef<void(Chosen)> visit);

 private:
  std::vector<Index> rows_;
};

}  // namespace policysearch
