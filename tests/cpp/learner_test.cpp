#include <gtest/gtest.h>

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/env/native.hpp"
#include "policysearch/experience/evaluation.hpp"
#include "support.hpp"

namespace policysearch {
namespace {

// One step an episode, which pays most for the action 3.
class Target final : public SerialEnvironment {
 public:
  static Spaces spaces() { return {Space::box({0}, {1}), Space::box({-5}, {5})}; }
  explicit Target(Index count) : SerialEnvironment(spaces(), count, 1) {}

 private:
  void reset_one(Index /*index*/, std::optional<std::uint32_t> /*seed*/,
                 double* observation) override {
    *observation = 0;
  }
  Result step_one(Index /*index*/, const double* action, double* observation) override {
    *observation = 0;
    return {-(*action - 3) * (*action - 3), true, false};
  }
};

TEST(Learner, LearnsInAnEnvironmentWrittenInCpp) {
  Target environment(32);
  const auto learner = make_learner("ppo", environment, {{"rollout_steps", Index{16}}});
  while (learner->steps() < 50'000) learner->iterate();
  const double observation = 0;
  double action = 0;
  learner->policy().act({&observation, 1, 1}, {&action, 1, 1});
  EXPECT_NEAR(action, 3, 0.3);
}

TEST(Learner, SwingsUpThePendulum) {
  const Problem problem = native_task("Pendulum-v1").problem();
  const auto learner = make_learner("PPO", {problem});
  while (learner->steps() < 500'000) learner->iterate();
  double total = 0;
  for (const auto& episode : evaluate(learner->policy(), problem, {}, learner->pool()).episodes) {
    total += episode.total_reward;
  }
  EXPECT_GT(total / 100, -200);
}

TEST(Learner, NamesABadOption) {
  const Problem problem = native_task("Pendulum-v1").problem();
  EXPECT_THROW(make_learner("ppo", {problem, {{"gamma", 1.5}}}), OptionError);
  EXPECT_THROW(make_learner("ppo", {problem, {{"gama", 0.5}}}), OptionError);
}

TEST(Learner, KeepsItsStateWhenARestoreFails) {
  for (const Algorithm& algorithm : algorithms()) {
    const auto learner = on_a_task(algorithm);
    const State first = learner->state();
    learner->iterate();
    const State before = learner->state();
    for (const auto& [name, tensor] : first.tensors) {
      State incomplete = first;
      incomplete.tensors.erase(name);
      EXPECT_THROW(learner->restore(incomplete), std::invalid_argument) << name;
    }
    EXPECT_EQ(checksum_of(learner->state()), checksum_of(before)) << algorithm.name;
  }
}

// These sizes make every family share its work out, which the thread sanitizer then watches.
TEST(Learner, GivesTheSameBitsOnAnyNumberOfThreads) {
  const Options options{{"num_envs", Index{70}},        {"rollout_steps", Index{60}},
                        {"batch_size", Index{1100}},    {"epochs", Index{2}},
                        {"warmup_steps", Index{70}},    {"iteration_steps", Index{140}},
                        {"updates_per_step", 0.05},     {"population", Index{70}},
                        {"evaluations", Index{3}},      {"restarts", Index{1}},
                        {"supervised_steps", Index{9}}, {"hidden", Sizes{12}},
                        {"horizon", Index{20}},         {"basis", Index{5}},
                        {"max_steps", Index{40}},       {"ddp_iterations", Index{2}},
                        {"importance_steps", Index{2}}};
  for (const Algorithm& algorithm : algorithms()) {
    const auto learned = [&](int threads) {
      const auto learner = on_a_task(algorithm, options, threads);
      learner->iterate();
      learner->iterate();
      return checksum_of(learner->state());
    };
    EXPECT_EQ(learned(3), learned(1)) << algorithm.name;
  }
}

}  // namespace
}  // namespace policysearch
