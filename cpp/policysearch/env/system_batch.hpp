// Any system as a batch of environments, one to a SIMD lane. Private: it includes Eigen.
#pragma once

#include "policysearch/base/error.hpp"
#include "policysearch/base/lane_noise.hpp"
#include "policysearch/env/native.hpp"
#include "policysearch/env/system_lanes.hpp"

namespace policysearch {

template <class System>
class SystemBatch final : public NativeEnvironment {
  using Floats = simd::Floats;
  using StatePacket = std::array<Floats, System::kStates>;
  using ActionPacket = std::array<Floats, System::kActions>;
  static constexpr Index kLanes = simd::kLanes;

 public:
  SystemBatch(const NativeTask& task, Index count)
      : NativeEnvironment(task.spaces, count, task.max_steps),
        id_(task.id),
        states_(System::kStates, data().actions.rows()),
        clocks_(states_.columns()),
        episode_steps_(states_.columns()),
        finished_(states_.columns()) {
    for (Index i = 0; i < System::kActions; ++i) {
      low_[i] = static_cast<float>(task.spaces.action.low[i]);
      high_[i] = static_cast<float>(task.spaces.action.high[i]);
    }
  }

  void reset(const Start& start) override {
    start_ = start;
    std::ranges::fill(clocks_, 0);
    std::ranges::fill(episode_steps_, 0);
    for (Index index = 0; index < std::ssize(finished_); ++index)
      finished_[index] = index >= start.count;
    for (Index first = 0; first < size(); first += kLanes) {
      const StatePacket state = first_state(first);
      save(first, state);
      observe(first, state, data().observations);
    }
  }

  void step(Range environments) override {
    for (Index first = environments.begin; first < environments.end; first += kLanes)
      step_packet(first);
  }

  void read_state(Index index, double* state) const override {
    for (Index i = 0; i < System::kStates; ++i) state[i] = states_[i][index];
  }
  Index state_size() const override { return System::kStates; }

  void set_states(Rows<const double> states) override {
    if (states.rows != size() || states.columns != System::kStates) {
      fail("The state of ", id_, " has ", System::kStates, " numbers for each environment.");
    }
    for (Index index = 0; index < size(); ++index) {
      for (Index i = 0; i < System::kStates; ++i)
        states_[i][index] = static_cast<float>(states[index][i]);
      finished_[index] = 0;
    }
    refresh_observations();
  }

  std::string state_format() const override { return id_; }

  void persist(const Archive& archive) override {
    archive.value("seed", start_.seed);
    archive.value("first_scenario", start_.first_scenario);
    archive.value("restart", start_.restart);
    archive.fixed("states", states_.flat());
    archive.fixed("clocks", clocks_);
    archive.fixed("episode_steps", episode_steps_);
    archive.fixed("finished", finished_);
    archive.fixed("observations", data().observations.flat());
  }

 private:
  [[gnu::flatten]] void step_packet(Index first) {
    StepData& out = data();
    const StatePacket state = load(first);
    ActionPacket action;
    ActionPacket clipped;
    for (Index i = 0; i < System::kActions; ++i) {
      const double* given = out.actions[first] + i;
      simd::Lanes<float> lanes;
      for (Index lane = 0; lane < kLanes; ++lane) {
        lanes[lane] = static_cast<float>(given[lane * System::kActions]);
      }
      action[i] = simd::load(lanes.data());
      clipped[i] = clamp(action[i], low_[i], high_[i]);
    }
    std::uint64_t* clocks = &clocks_[first];
    for (Index lane = 0; lane < kLanes; ++lane) ++clocks[lane];
    simd::LaneNoise noise(draws(first), Purpose::kDynamics);
    StatePacket next = System::step(state, clipped, noise);

    const Lanes lanes =
        close_step(first, System::reward(state, action, next), terminal_flag<System>(next));

    // An idle lane keeps its state, which might otherwise grow without bound.
    const simd::Mask idle = simd::load(lanes.idle.data()) > 0;
    for (Index i = 0; i < System::kStates; ++i) next[i] = select(idle, state[i], next[i]);

    const bool same_step = start_.restart == Restart::kSameStep;
    if (lanes.any_restarts && same_step) observe(first, next, out.next_observations);
    if (lanes.any_restarts) {
      const StatePacket fresh = first_state(first);
      const simd::Mask restarts = simd::load(lanes.restarts.data()) > 0;
      for (Index i = 0; i < System::kStates; ++i) next[i] = select(restarts, fresh[i], next[i]);
    }
    save(first, next);
    observe(first, next, out.observations);
    if (!(lanes.any_restarts && same_step)) {
      std::copy_n(out.observations[first], kLanes * System::kObservations,
                  out.next_observations[first]);
    }
  }

  struct Lanes {
    simd::Lanes<float> idle;
    simd::Lanes<float> restarts;
    bool any_restarts;
  };

  // Counts the step, records its reward and outcome, and works out who starts a new episode.
  Lanes close_step(Index first, Floats reward, Floats terminal) {
    const simd::Lanes<float> rewards = simd::unpack(reward);
    const simd::Lanes<float> terminals = simd::unpack(terminal);
    const auto limit = static_cast<std::uint32_t>(max_steps() > 0 ? max_steps() : ~0U);
    const std::uint32_t at_end = start_.restart == Restart::kSameStep ? 1 : 0;
    const std::uint32_t after_end = start_.restart == Restart::kNextStep ? 1 : 0;
    std::uint32_t* __restrict steps = &episode_steps_[first];
    std::uint32_t* __restrict finished = &finished_[first];
    simd::Lanes<std::uint32_t> outcomes;
    simd::Lanes<float> earned;
    Lanes lanes;
    std::uint32_t any = 0;
    for (Index lane = 0; lane < kLanes; ++lane) {
      const std::uint32_t idle = finished[lane];
      const std::uint32_t taken = steps[lane] + 1;
      const std::uint32_t ending =
          (terminals[lane] > 0 ? 1U : 0U) * kTerminated + (taken >= limit ? 1U : 0U) * kTruncated;
      const std::uint32_t ended = (ending != 0 ? 1U : 0U) & ~idle;
      const std::uint32_t restarts = (ended & at_end) | (idle & after_end);
      outcomes[lane] = idle != 0 ? std::uint32_t{kIdle} : ending;
      earned[lane] = idle != 0 ? 0 : rewards[lane];
      steps[lane] = (restarts | idle) != 0 ? 0 : taken;
      finished[lane] = (idle | ended) & ~restarts;
      lanes.idle[lane] = static_cast<float>(static_cast<std::int32_t>(idle));
      lanes.restarts[lane] = static_cast<float>(static_cast<std::int32_t>(restarts));
      any |= restarts;
    }
    std::ranges::copy(earned, &data().rewards[first]);
    std::ranges::transform(outcomes, &data().outcomes[first], [](std::uint32_t outcome) {
      return static_cast<std::uint8_t>(outcome);
    });
    lanes.any_restarts = any != 0;
    return lanes;
  }

  Draws draws(Index first) const {
    return {start_.seed, start_.first_scenario + first, &clocks_[first]};
  }

  StatePacket first_state(Index first) const {
    simd::LaneNoise noise(draws(first), Purpose::kReset);
    return System::template reset<Floats>(noise);
  }

  StatePacket load(Index first) const {
    return load_packets<System::kStates>(states_.view(), first);
  }
  void save(Index first, const StatePacket& state) { store_packets(state, states_.view(), first); }

  void observe(Index first, const StatePacket& state, Table<double>& table) const {
    const auto seen = sensed<System>(state, draws(first));
    std::array<simd::Lanes<float>, System::kObservations> columns;
    for (Index i = 0; i < System::kObservations; ++i) columns[i] = simd::unpack(seen[i]);
    simd::Lanes<std::array<float, System::kObservations>> rows;
    for (Index lane = 0; lane < kLanes; ++lane) {
      for (Index i = 0; i < System::kObservations; ++i) rows[lane][i] = columns[i][lane];
    }
    std::copy_n(std::bit_cast<std::array<float, kLanes * System::kObservations>>(rows).data(),
                kLanes * System::kObservations, table[first]);
  }

  void refresh_observations() {
    for (Index first = 0; first < size(); first += kLanes)
      observe(first, load(first), data().observations);
  }

  std::string id_;
  std::array<float, System::kActions> low_{};
  std::array<float, System::kActions> high_{};
  Start start_{0, 0, 0, Restart::kNever};
  Table<float> states_;           // one environment to a column
  Buffer<std::uint64_t> clocks_;  // steps since `reset`: the place in a scenario's random numbers
  Buffer<std::uint32_t> episode_steps_;
  Buffer<std::uint32_t> finished_;
};

}  // namespace policysearch
