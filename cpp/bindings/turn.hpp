// Lets Python threads take turns with an object whose calls release the GIL.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "bindings/python.hpp"
#include "policysearch/base/interrupt.hpp"

namespace policysearch::bindings {

class Turns {
 public:
  class Turn {
   public:
    explicit Turn(Turns& turns) : turns_(turns) { turns_.take(); }
    ~Turn() { turns_.owner_ = std::thread::id(); }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

   private:
    Turns& turns_;
  };

 private:
  bool try_take() {
    std::thread::id nobody;
    return owner_.compare_exchange_strong(nobody, std::this_thread::get_id());
  }

  void take() {
    if (owner_ == std::this_thread::get_id()) {
      throw std::runtime_error(
          "This object was called from inside its own work, by an environment or a signal handler. "
          "Use a callback of learn, which runs between iterations.");
    }
    if (waiting_ == 0 && try_take()) return;
    // A thread that learns in a loop queues behind those that wait, so that they do not starve.
    const bool others_first = waiting_++ > 0;
    try {
      without_gil([&] {
        for (bool pause = others_first; pause || !try_take(); pause = false) {
          std::this_thread::sleep_for(std::chrono::microseconds(pause ? 500 : 100));
          poll_interrupt();
        }
      });
    } catch (...) {
      --waiting_;
      throw;
    }
    --waiting_;
  }

  std::atomic<std::thread::id> owner_;
  int waiting_ = 0;  // under the GIL
};

}  // namespace policysearch::bindings
