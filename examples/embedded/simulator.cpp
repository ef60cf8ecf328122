// A simulator that owns its loop, and has policysearch inside: a crane must bring its swinging load
// to rest at the origin. It runs MPC, trains PPO, and saves the policy for Python.
//
//   simulator learned.safetensors [another.safetensors]
//
// A second file, such as one that Python saved, is loaded and tried too.
#include <cmath>
#include <cstdio>
#include <random>

#include "policysearch/control/ddp.hpp"
#include "policysearch/control/linear_quadratic.hpp"
#include "policysearch/io/files.hpp"
#include "policysearch/learner/step_learner.hpp"
#include "policysearch/registry.hpp"

namespace ps = policysearch;

namespace {

using State = std::array<double, 4>;  // the trolley's place and speed, the rope's angle and rate
constexpr int kSteps = 100;
constexpr double kMostAcceleration = 2;

State next_state(const State& state, double acceleration) {
  constexpr double kStep = 0.05;
  const auto [place, speed, angle, rate] = state;
  const double next_speed = speed + kStep * acceleration;
  const double next_rate = rate - kStep * (9.81 * std::sin(angle) + acceleration * std::cos(angle));
  return {place + kStep * next_speed, next_speed, angle + kStep * next_rate, next_rate};
}

double reward(const State& state) { return -std::hypot(state[0], 3 * state[2]); }

State random_start(std::mt19937& random) {
  const auto within = [&](double reach) {
    return reach * (static_cast<double>(random()) / 0x1p31 - 1);
  };
  return {within(1), 0, within(0.3), 0};
}

// The mean return of a controller, which is told when an episode begins.
double score(const char* name, const auto& control) {
  constexpr int kEpisodes = 20;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  double total = 0;
  for (int episode = 0; episode < kEpisodes; ++episode) {
    State state = random_start(random);
    for (int step = 0; step < kSteps; ++step) {
      state = next_state(state, control(state, step == 0));
      total += reward(state) / kEpisodes;
    }
  }
  std::printf("%s: %.2f\n", name, total);
  return total;
}

double score_policy(const char* name, const ps::Policy& policy) {
  return score(name, [&](const State& state, bool /*is_first*/) {
    double action = 0;
    policy.act({state.data(), 1, 4}, {&action, 1, 1});
    return action;
  });
}

// A point is a state and then a control. Derivatives are central differences by default.
class Crane final : public ps::Dynamics {
 public:
  Crane() : Dynamics({.states = 4, .controls = 1}, {}) {}

  void step(ps::Rows<const double> points, ps::Rows<double> next) const override {
    for (ps::Index row = 0; row < points.rows; ++row) {
      const double* point = points[row];
      std::ranges::copy(next_state({point[0], point[1], point[2], point[3]}, point[4]), next[row]);
    }
  }
};

double run_mpc() {
  const std::array<double, 16> q{1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0, 0, 0};
  const double r = 0.01;
  const Crane crane;
  const ps::QuadraticCost cost({q.data(), 4, 4}, {&r, 1, 1});
  ps::Mpc mpc(crane, cost, 40, {{-kMostAcceleration}, {kMostAcceleration}});
  ps::ThreadPool pool;
  return score("MPC", [&](const State& state, bool is_first) {
    if (is_first) mpc.reset();
    return mpc(state, pool)[0];
  });
}

ps::Policy train(const ps::Spaces& spaces) {
  constexpr ps::Index kCranes = 16;
  const auto learner = ps::make_learner<ps::StepLearner>(
      "ppo", {.problem = {spaces}, .options = {{"num_envs", kCranes}, {"gamma", 0.95}}});
  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed)
  std::array<State, kCranes> states{};
  std::array<double, kCranes> actions{}, rewards{};
  std::array<std::uint8_t, kCranes> outcomes{};
  const ps::Rows<const double> observations{states[0].data(), kCranes, 4};
  while (learner->steps() < 300'000) {
    for (State& state : states) state = random_start(random);
    for (int step = 1; step <= kSteps; ++step) {
      learner->act(observations, {actions.data(), kCranes, 1});
      for (ps::Index i = 0; i < kCranes; ++i) {
        states[i] = next_state(states[i], actions[i]);
        rewards[i] = reward(states[i]);
        outcomes[i] = step == kSteps ? ps::kTruncated : ps::kRunning;
      }
      learner->observe(rewards, observations, outcomes);  // it updates when one is due
    }
  }
  return learner->policy();
}

}  // namespace

int main(int count, char** arguments) try {
  const ps::Spaces spaces{ps::Space::box({-5, -5, -3, -9}, {5, 5, 3, 9}),
                          ps::Space::box({-kMostAcceleration}, {kMostAcceleration})};
  const double idle = score("Idle", [](const State& /*state*/, bool /*is_first*/) { return 0.0; });
  double worst = run_mpc();
  const ps::Policy policy = train(spaces);
  worst = std::min(worst, score_policy("PPO", policy));
  ps::save_policy(count > 1 ? arguments[1] : "crane.safetensors", policy);
  if (count > 2) {
    const ps::Policy loaded = ps::load_policy(arguments[2]);
    loaded.spaces().require_match(spaces, "the loaded policy");
    worst = std::min(worst, score_policy("Loaded", loaded));
  }
  return worst > idle / 2 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
