#include "policysearch/base/thread_pool.hpp"

#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/machine.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace policysearch {
namespace {

using namespace std::chrono_literals;

// Changes in the child of a fork, which inherits a pool's memory but none of its threads.
int fork_generation() {
  static std::atomic<int> generation = 0;
#ifndef _WIN32
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++generation; });
#endif
  return generation.load(std::memory_order_relaxed);
}

// Waits a short while for `ready`, and says whether it came true. Yielding hands the core to
// whoever needs it when there are more threads than cores.
template <class Condition>
bool spin_until(const Condition& ready) {
  const auto start = std::chrono::steady_clock::now();
  while (!ready()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > 1ms) return false;
    if (waited > 10us) std::this_thread::yield();
  }
  return true;
}

}  // namespace

class ThreadPool::Crew {
 public:
  explicit Crew(int workers) {
    workers_.reserve(workers);
    try {
      while (std::ssize(workers_) < workers) workers_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // The system allows no more threads. Results do not depend on their number.
    }
  }

  ~Crew() {
    stopping_ = true;
    wake();
    for (std::thread& worker : workers_) worker.join();
  }

  bool inherited() const { return generation_ != fork_generation(); }

  // Tasks are claimed, not assigned, so the caller never waits for a worker that has not started.
  void run(Index count, FunctionRef<void(Index)> task) {
    task_ = &task;
    count_ = count;
    failed_.store(false, std::memory_order_relaxed);
    unfinished_.store(count, std::memory_order_relaxed);
    unclaimed_ = count - 1;
    if (parked_ > 0) wake();
    perform(0);
    claim_tasks();
    const auto finished = [this] { return unfinished_.load(std::memory_order_acquire) == 0; };
    for (spin_until(finished); !finished(); std::this_thread::sleep_for(50us)) {
      record_failure_of(poll_interrupt);
    }
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  template <class Work>
  void record_failure_of(const Work& work) {
    if (failed_.load(std::memory_order_relaxed)) return;
    try {
      const SharedFailure failure(failed_);
      work();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void perform(Index index) {
    record_failure_of([&] {
      if (index > 1) poll_interrupt();
      (*task_)(index);
    });
    unfinished_.fetch_sub(1, std::memory_order_release);
  }

  void claim_tasks() {
    for (Index left = unclaimed_; left > 0;) {
      if (unclaimed_.compare_exchange_weak(left, left - 1)) {
        perform(count_ - left);
        left = unclaimed_;
      }
    }
  }

  void serve() {
    const auto wanted = [this] { return unclaimed_ > 0 || stopping_; };
    while (!stopping_) {
      claim_tasks();
      if (spin_until(wanted)) continue;
      std::unique_lock lock(mutex_);
      ++parked_;
      bell_.wait(lock, wanted);
      --parked_;
    }
  }

  void wake() {
    const std::scoped_lock lock(mutex_);
    bell_.notify_all();
  }

  std::atomic<Index> unclaimed_ = 0;
  std::atomic<Index> unfinished_ = 0;
  const FunctionRef<void(Index)>* task_ = nullptr;
  Index count_ = 0;
  std::atomic<int> parked_ = 0;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> failed_ = false;
  int generation_ = fork_generation();
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable bell_;
  std::vector<std::thread> workers_;
};

ThreadPool::ThreadPool(int threads) : threads_(threads == 0 ? available_cores() : threads) {
  if (threads < 0 || threads > kMaxThreads) {
    fail("threads must be from 1 to ", kMaxThreads, ", but is ", threads, ".");
  }
}

ThreadPool::~ThreadPool() { forget_crew_after_fork(); }

void ThreadPool::forget_crew_after_fork() {
  // Its threads cannot be joined and its mutex may be locked, so it is leaked.
  if (crew_ && crew_->inherited()) [[maybe_unused]]
    const Crew* leaked = crew_.release();
}

void ThreadPool::run(Index count, FunctionRef<void(Index)> task) {
  if (count <= 1 || threads_ == 1 || busy_.load(std::memory_order_relaxed) ||
      busy_.exchange(true)) {
    for (Index index = 0; index < count; ++index) {
      if (index > 0) poll_interrupt();
      task(index);
    }
    return;
  }
  try {
    forget_crew_after_fork();
    if (!crew_) crew_ = std::make_unique<Crew>(threads_ - 1);
    crew_->run(count, task);
  } catch (...) {
    busy_ = false;
    throw;
  }
  busy_.store(false, std::memory_order_release);
}

}  // namespace policysearch
