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

// Tasks are claimed, not assigned, so the caller never waits for a worker that has not started.
class alignas(128) Job {
 public:
  // Offers all tasks but the first, which is the caller's.
  void post(Index count, const FunctionRef<void(Index)>& task) {
    task_ = &task;
    count_ = count;
    failed_.store(false, std::memory_order_relaxed);
    unfinished_.store(count, std::memory_order_relaxed);
    unclaimed_ = count - 1;
  }

  bool has_tasks() const { return unclaimed_ > 0; }

  void claim_tasks() {
    for (Index left = unclaimed_; left > 0;) {
      if (unclaimed_.compare_exchange_weak(left, left - 1)) {
        perform(count_ - left);
        left = unclaimed_;
      }
    }
  }

  // The caller's part. While it waits for the others, it works on `other` if there is one.
  void see_through(Job* other) {
    perform(0);
    claim_tasks();
    const auto finished = [this] { return unfinished_.load(std::memory_order_acquire) == 0; };
    const auto needed = [&] { return finished() || (other != nullptr && other->has_tasks()); };
    for (bool patient = true; !finished();) {
      if (patient) {
        patient = spin_until(needed);
      } else {
        std::this_thread::sleep_for(50us);
        patient = needed();
      }
      if (finished()) break;
      if (other != nullptr) other->claim_tasks();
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

  std::atomic<Index> unclaimed_ = 0;
  std::atomic<Index> unfinished_ = 0;
  const FunctionRef<void(Index)>* task_ = nullptr;
  Index count_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

// Holds a flag for as long as it lives, if nobody else did.
class Claim {
 public:
  explicit Claim(std::atomic<bool>& flag)
      : flag_(flag.load(std::memory_order_relaxed) || flag.exchange(true) ? nullptr : &flag) {}
  ~Claim() {
    if (flag_ != nullptr) flag_->store(false, std::memory_order_release);
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  explicit operator bool() const { return flag_ != nullptr; }

 private:
  std::atomic<bool>* flag_;
};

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

  void run(Index count, FunctionRef<void(Index)> task, bool is_pair) {
    Job& job = is_pair ? pair_ : job_;
    job.post(count, task);
    if (parked_ > 0) wake();
    job.see_through(is_pair ? &job_ : nullptr);
  }

 private:
  void serve() {
    const auto wanted = [this] { return job_.has_tasks() || pair_.has_tasks() || stopping_; };
    while (!stopping_) {
      pair_.claim_tasks();
      job_.claim_tasks();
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

  Job job_;
  Job pair_;
  std::atomic<int> parked_ = 0;
  std::atomic<bool> stopping_ = false;
  int generation_ = fork_generation();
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

ThreadPool::Crew& ThreadPool::crew() {
  forget_crew_after_fork();
  if (!crew_) crew_ = std::make_unique<Crew>(threads_ - 1);
  return *crew_;
}

void ThreadPool::run(Index count, FunctionRef<void(Index)> task) {
  if (count > 1 && threads_ > 1) {
    if (const Claim claim(busy_); claim) return crew().run(count, task, false);
  }
  for (Index index = 0; index < count; ++index) {
    if (index > 0) poll_interrupt();
    task(index);
  }
}

void ThreadPool::run_pair(FunctionRef<void()> first, FunctionRef<void()> second) {
  const auto task = [&](Index index) { index == 0 ? first() : second(); };
  const Claim paired(paired_);
  Crew* ready = nullptr;
  if (const Claim claim(busy_); claim && paired && threads_ > 1) ready = &crew();
  if (ready != nullptr) return ready->run(2, task, true);
  run(2, task);
}

}  // namespace policysearch
