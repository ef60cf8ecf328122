#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <thread>

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/random.hpp"
#include "policysearch/base/statistics.hpp"
#include "policysearch/base/thread_pool.hpp"

namespace policysearch {
namespace {

// The known answers that Threefry's authors publish for 13 rounds.
TEST(Random, GivesThePublishedWords) {
  EXPECT_EQ(threefry({}, {}), (Words{0x531c7e4f, 0x39491ee5, 0x2c855a92, 0x3d6abf9a}));
  const Words ones{~0U, ~0U, ~0U, ~0U};
  EXPECT_EQ(threefry(ones, ones), (Words{0xc4189358, 0x1c9cc83a, 0xd5881c67, 0x6a0a89e0}));
}

TEST(Random, ShufflesEveryItemToEveryPlaceEqually) {
  constexpr int kTrials = 30000;
  Random random(0, Purpose::kShuffle);
  std::array<int, 9> counts{};
  for (int trial = 0; trial < kTrials; ++trial) {
    std::array<Index, 3> items{0, 1, 2};
    random.shuffle(items);
    for (Index place = 0; place < 3; ++place) ++counts[3 * items[place] + place];
  }
  for (const int count : counts)
    EXPECT_NEAR(count, kTrials / 3.0, 4 * std::sqrt(kTrials * 2 / 9.0));
}

TEST(ThreadPool, RunsEachTaskOnceEvenWhenNested) {
  for (const int threads : {1, 2, 7}) {
    ThreadPool pool(threads);
    std::vector<std::atomic<int>> runs(60);
    for (int job = 0; job < 500; ++job) {
      pool.run(20,
               [&](Index outer) { pool.run(3, [&](Index inner) { ++runs[3 * outer + inner]; }); });
    }
    for (const auto& count : runs) EXPECT_EQ(count, 500);
  }
}

TEST(ThreadPool, LetsTheFirstOfAPairToFinishHelpTheOther) {
  ThreadPool pool(2);
  const auto needs_both_threads = [&] {
    std::atomic<int> arrived = 0;
    pool.run(2, [&](Index) {
      for (++arrived; arrived < 2;) std::this_thread::yield();
    });
    EXPECT_EQ(arrived, 2);
  };
  for (int round = 0; round < 200; ++round) {
    pool.run_pair(needs_both_threads, [] {});
    pool.run_pair([] {}, needs_both_threads);
  }
}

TEST(ThreadPool, StopsAPairsInnerTasksWhenTheOtherFails) {
  ThreadPool pool(2);
  std::atomic<bool> started = false;
  const auto endless = [&] {
    pool.run(2, [&](Index) {
      for (started = true;;) poll_interrupt();
    });
  };
  const auto failing = [&] {
    while (!started) std::this_thread::yield();
    throw std::out_of_range("one of a pair");
  };
  EXPECT_THROW(pool.run_pair(failing, endless), std::out_of_range);
}

TEST(ThreadPool, CarriesAnExceptionBackAndStopsTheOtherTasks) {
  ThreadPool pool(2);
  const auto task = [](Index index) {
    if (index == 1) throw std::out_of_range("from a worker");
    while (true) poll_interrupt();
  };
  EXPECT_THROW(pool.run(2, task), std::out_of_range);
  std::atomic<Index> total = 0;
  pool.run(5, [&](Index index) { total += index; });
  EXPECT_EQ(total, 10);
}

TEST(ThreadPool, IsInterruptedWhileItWaitsForAWorker) {
  ThreadPool pool(2);
  const InterruptCheck check([] { throw std::domain_error("stop"); });
  std::atomic<bool> started = false;
  const auto task = [&](Index index) {
    if (index == 1) started = true;
    while (!started) std::this_thread::yield();
    while (index == 1 && started) poll_interrupt();
  };
  EXPECT_THROW(pool.run(2, task), std::domain_error);
}

TEST(Moments, MergeAsIfComputedAtOnce) {
  Random random(1, Purpose::kShuffle);
  Table<double> rows(101, 3);
  for (double& value : rows.flat()) value = 1e9 + random.normal();
  Moments merged(rows.slice({0, 40}));
  merged.merge(Moments(rows.slice({40, 101})));
  for (Index column = 0; column < 3; ++column) {
    long double sum = 0;
    long double squares = 0;
    for (Index row = 0; row < 101; ++row) sum += rows[row][column];
    for (Index row = 0; row < 101; ++row) squares += std::pow(rows[row][column] - sum / 101, 2);
    EXPECT_NEAR(merged.mean(column), static_cast<double>(sum / 101), 1e-6);
    EXPECT_NEAR(merged.variance(column), static_cast<double>(squares / 101), 1e-6);
  }
}

TEST(State, ShowsAnyChangedBit) {
  State state;
  std::vector<float> values{1, 2, 3};
  Archive::writing(state).fixed("values", values);
  seal(state);
  verify(state);
  for (std::size_t bit = 0; bit < 96; ++bit) {
    State altered = state;
    altered.tensors["values"].bytes[bit / 8] ^= std::byte{1} << bit % 8;
    EXPECT_THROW(verify(altered), std::invalid_argument);
  }
}

}  // namespace
}  // namespace policysearch
