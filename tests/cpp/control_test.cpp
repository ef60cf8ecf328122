#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <new>

#include "policysearch/control/ddp.hpp"
#include "policysearch/control/linear_quadratic.hpp"
#include "policysearch/env/native.hpp"
#include "policysearch/guided/importance.hpp"
#include "policysearch/model/mixture.hpp"

namespace {
std::atomic<long> allocations = 0;
}  // namespace

void* operator new(std::size_t size) {
  return operator new(size, std::align_val_t{alignof(std::max_align_t)});
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  allocations.fetch_add(1, std::memory_order_relaxed);  // any other order would hide races
  const auto multiple = static_cast<std::size_t>(alignment);
  return std::aligned_alloc(multiple, (size / multiple + 1) * multiple);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

namespace policysearch {
namespace {

TEST(Mpc, AllocatesNothingOnceRunning) {
  const Physics& physics = *native_task("policysearch/Unicycle-v0").physics;
  const std::array<double, 9> q{9, 0, 0, 0, 9, 0, 0, 0, 1};
  const std::array<double, 4> r{1, 0, 0, 1};
  QuadraticCost cost({q.data(), 3, 3}, {r.data(), 2, 2});
  Mpc mpc(physics, cost, 30, Limits::of(physics.spaces().action));
  ThreadPool pool(2);
  Table<double> point(1, physics.dimensions().width());
  std::array<double, 3> goal{1, 0.5, 0};
  long before = 0;
  for (int step = 0; step < 200; ++step) {
    if (step == 1) before = allocations;
    goal[0] += 0.01;
    cost.set_goal({goal.data(), 1, 3});
    std::ranges::copy(mpc({point[0], 3}, pool), point[0] + 3);
    physics.step(point.view(), point.view());
  }
  EXPECT_GT(before, 0);
  EXPECT_EQ(allocations, before);
  EXPECT_NEAR(point[0][0], goal[0], 0.1);
}

TEST(ImportanceSampledReturn, HasTheSlopesOfItsDifferences) {
  Table<float> log_probs(3, 4);
  Table<double> log_q(3, 4), rewards(3, 4), slopes(3, 4), unused(3, 4);
  Random random(0, Purpose::kShuffle);
  for (Table<double>* table : {&log_q, &rewards})
    std::ranges::generate(table->flat(), [&] { return random.normal(); });
  const auto objective = [&](Table<double>& result) {
    return importance_sampled_return(log_probs.view(), log_q.view(), rewards.view(), 0.3,
                                     result.view());
  };
  double expected = 0;
  for (Index t = 0; t < 4; ++t) {
    double total = 0, weighted = 0;
    for (Index i = 0; i < 3; ++i) {
      total += std::exp(-log_q[i][t]);
      weighted += std::exp(-log_q[i][t]) * rewards[i][t];
    }
    expected += weighted / total + 0.3 * std::log(total);
  }
  EXPECT_NEAR(objective(slopes), expected, 1e-12);
  for (Index at = 0; at < 12; ++at) {
    log_probs[0][at] = 0x1p-14F;
    const double above = objective(unused);
    log_probs[0][at] = -0x1p-14F;
    EXPECT_NEAR((above - objective(unused)) * 0x1p13, slopes[0][at], 1e-7);
    EXPECT_NE(slopes[0][at], 0);
    log_probs[0][at] = 0;
  }
}

TEST(MixtureDynamics, FindsTheSlopeOfEachPiece) {
  Table<double> transitions(4000, 3);
  Random random(0, Purpose::kShuffle);
  for (Index row = 0; row < transitions.rows(); ++row) {
    const double x = transitions[row][0] = random.normal();
    transitions[row][2] = std::abs(x) + 3 * (transitions[row][1] = random.normal());
  }
  ThreadPool pool(2);
  const MixtureDynamics model({1, 1}, {}, transitions.view(), 12, random, pool);
  Table<double> point(1, 8), result(1, 8);
  for (const double x : {-1.2, 1.2}) {
    point[0][0] = x;
    model.step(point.view(), result.view());
    EXPECT_NEAR(result[0][0], x + 1.2, 0.05);
    model.linearize(point.view(), result.view());
    EXPECT_NEAR(result[0][0], x < 0 ? 0 : 2, 0.1);
    EXPECT_NEAR(result[0][1], 3, 0.05);
  }
  // Episodes outweigh a weak prior.
  const std::array<double, 9> local{1, 0, 0, 2, 0, -5, 1, 1, 7};
  model.fit_locally({local.data(), 3, 3}, 1e-9, result.view());
  EXPECT_NEAR(result[0][0], -4, 1e-6);
  EXPECT_NEAR(result[0][1], 7, 1e-6);
}

}  // namespace
}  // namespace policysearch
