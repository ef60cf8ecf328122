// A pool for jobs that may last only microseconds: idle workers spin briefly and then park.
// It is not OpenMP because libgomp hangs after fork and shares its state with PyTorch.
#pragma once

#include <atomic>
#include <memory>

#include "policysearch/base/view.hpp"

namespace policysearch {

class ThreadPool {
 public:
  static constexpr int kMaxThreads = 1024;

  // `threads` counts the caller; 0 means one for each available core. Workers start on first use.
  explicit ThreadPool(int threads = 0);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return threads_; }

  // Calls task(0) to task(count - 1), and rethrows the first exception. While the pool is busy, as
  // it is for a nested call, the caller does all of them.
  void run(Index count, FunctionRef<void(Index)> task);

  // Cuts [0, count) every `length` elements, whatever the number of threads.
  void run_pieces(Index count, Index length, FunctionRef<void(Range)> task) {
    run(ceil_div(count, length), [&](Index index) { task(Range{0, count}.piece(index, length)); });
  }

  // Runs two long tasks at once. Either may use the pool, so the thread that finishes first goes
  // on to help the other.
  void run_pair(FunctionRef<void()> first, FunctionRef<void()> second);

 private:
  class Crew;
  Crew& crew();
  void forget_crew_after_fork();

  int threads_;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> paired_ = false;
  std::unique_ptr<Crew> crew_;
};

}  // namespace policysearch
