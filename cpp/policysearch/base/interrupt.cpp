#include "policysearch/base/interrupt.hpp"

#include <utility>

namespace policysearch {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kPeriod{50};

thread_local InterruptCheck* current_check = nullptr;
thread_local const SharedFailure* current_failure = nullptr;

}  // namespace

InterruptCheck::InterruptCheck(void (*check)())
    : check_(check), outer_(std::exchange(current_check, this)), due_(Clock::now() + kPeriod) {}

InterruptCheck::~InterruptCheck() { current_check = outer_; }

SharedFailure::SharedFailure(const std::atomic<bool>& failed)
    : failed_(failed), outer_(std::exchange(current_failure, this)) {}

SharedFailure::~SharedFailure() { current_failure = outer_; }

void poll_interrupt() {
  for (const SharedFailure* job = current_failure; job != nullptr; job = job->outer_) {
    if (job->failed_.load(std::memory_order_relaxed)) throw SharedFailure::Abandoned{};
  }
  if (InterruptCheck* check = current_check;
      check != nullptr && check->check_ != nullptr && Clock::now() >= check->due_) {
    check->due_ = Clock::now() + kPeriod;
    check->check_();
  }
}

}  // namespace policysearch
