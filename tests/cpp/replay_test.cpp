#include "policysearch/experience/replay.hpp"

#include <gtest/gtest.h>

#include <map>

#include "policysearch/env/environment.hpp"

namespace policysearch {
namespace {

// Step t sees t and is paid t. It leads to t + 1, or to -t where the episode is cut.
void add_steps(Replay& replay, const Spaces& spaces, Index environment, Range times) {
  Transitions step(spaces);
  step.resize(1);
  for (Index t = times.begin; t < times.end; ++t) {
    const auto now = static_cast<double>(t);
    *step.observations[0] = *step.rewards[0] = now;
    *step.actions[0] = *step.log_probs[0] = static_cast<float>(t);
    *step.outcomes[0] = outcome_of(t % 7 == 0, t % 5 == 0);
    *step.next_observations[0] = t % 5 == 0 ? -now : now + 1;
    replay.add(environment, step, 0);
  }
}

TEST(Replay, DrawsTheLatestStepsWholeAndEqually) {
  constexpr Index kDraws = 200'000;
  const Spaces spaces{Space::box({-1e9}, {1e9}), Space::box({-1}, {1})};
  for (Index last = 100; last < 135; last += 3) {
    Replay replay(spaces, 3, 60, true);
    add_steps(replay, spaces, 0, {1, last});
    add_steps(replay, spaces, 2, {1001, 1004});
    Transitions batch(spaces);
    batch.resize(kDraws);
    Random random(0, Purpose::kReplay);
    replay.sample(random, batch);

    std::map<Index, double> counts;
    for (Index row = 0; row < kDraws; ++row) {
      const double now = *batch.observations[row];
      const auto t = static_cast<Index>(now);
      ++counts[t];
      ASSERT_EQ(*batch.rewards[row], now);
      ASSERT_EQ(*batch.actions[row], now);
      ASSERT_EQ(*batch.log_probs[row], now);
      ASSERT_EQ(*batch.outcomes[row], outcome_of(t % 7 == 0, t % 5 == 0));
      if (t % 7 != 0) {
        ASSERT_EQ(*batch.next_observations[row], t % 5 == 0 ? -now : now + 1);
      }
    }
    EXPECT_GE(counts.begin()->first, last - 21);
    EXPECT_EQ(std::ssize(counts), last - counts.begin()->first + 3);
    const double expected = kDraws / static_cast<double>(counts.size());
    for (const auto& [t, count] : counts) EXPECT_NEAR(count, expected, 0.05 * expected);
  }
}

}  // namespace

}  // namespace policysearch
