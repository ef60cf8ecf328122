#include "policysearch/base/buffer.hpp"

namespace policysearch {

// Loans end in the reverse order of their making, so a stack serves them.
struct Scratch::Stock {
  std::vector<Buffer<float>> buffers;
  std::size_t lent = 0;
};

Scratch::Scratch(Index size) {
  thread_local Stock stock;
  stock_ = &stock;
  if (stock_->lent == stock_->buffers.size()) stock_->buffers.emplace_back();
  Buffer<float>& buffer = stock_->buffers[stock_->lent];
  if (std::ssize(buffer) < size) buffer = Buffer<float>(size);
  data_ = buffer.data();
  ++stock_->lent;
}

Scratch::~Scratch() { --stock_->lent; }

}  // namespace policysearch
