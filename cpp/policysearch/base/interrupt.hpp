// Lets a caller stop long computations, which poll between chunks of work.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>

namespace policysearch {

// While this lives, computations started by this thread call `check` on it about every 50 ms.
// `check` stops them by throwing. With no `check`, nothing stops them.
class InterruptCheck {
 public:
  explicit InterruptCheck(void (*check)());
  ~InterruptCheck();
  InterruptCheck(const InterruptCheck&) = delete;
  InterruptCheck& operator=(const InterruptCheck&) = delete;

 private:
  friend void poll_interrupt();

  void (*check_)();
  InterruptCheck* outer_;
  std::chrono::steady_clock::time_point due_;
};

// While this lives, polling on this thread throws Abandoned once `failed` is set. It is how the
// tasks of a parallel job learn that one of them has thrown.
class SharedFailure {
 public:
  struct Abandoned : std::exception {};

  explicit SharedFailure(const std::atomic<bool>& failed);
  ~SharedFailure();
  SharedFailure(const SharedFailure&) = delete;
  SharedFailure& operator=(const SharedFailure&) = delete;

 private:
  friend void poll_interrupt();
  const std::atomic<bool>& failed_;
  const SharedFailure* outer_;
};

void poll_interrupt();

}  // namespace policysearch
