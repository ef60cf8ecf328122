#include "policysearch/env/simulator.hpp"

#include <cmath>
#include <numbers>

#include "policysearch/base/error.hpp"
#include "policysearch/base/lane_noise.hpp"
#include "policysearch/base/small_matrix.hpp"

namespace policysearch {
namespace {

class SimulatorBatch final : public NativeEnvironment {
 public:
  SimulatorBatch(std::shared_ptr<const Simulator> simulator, Index count, Index max_steps)
      : NativeEnvironment(simulator->traits().spaces, count, max_steps),
        simulator_(std::move(simulator)),
        traits_(simulator_->traits()),
        rows_(count, simulator_->row_size()),
        clocks_(count),
        episode_steps_(count),
        finished_(count) {
    for (Index index = 0; index < count; ++index) clear(index);
  }

  bool costly() const override { return traits_.costly; }

  void reset(const Start& start) override {
    start_ = start;
    std::ranges::fill(clocks_, 0);
    std::ranges::fill(finished_, 1);
    for (Index index = 0; index < start.count; ++index) begin_episode(index);
  }

  void step(Range environments) override {
    const ScratchRows noise(simd::kLanes, traits_.step_noise);
    const ScratchRows clipped(1, spaces().action.size());
    for (Index packet = 0; packet * simd::kLanes < environments.size(); ++packet) {
      const Range lanes = environments.piece(packet, simd::kLanes);
      for (std::uint64_t& clock : slice(std::span(clocks_), lanes)) ++clock;
      draw(lanes, Purpose::kDynamics, noise);
      for (Index index = lanes.begin; index < lanes.end; ++index)
        step_one(index, clipped.data, noise[index - lanes.begin]);
    }
  }

  Index state_size() const override { return traits_.states; }
  void read_state(Index index, double* state) const override {
    copy_row(rows_[index], traits_.states, state);
  }

  void set_states(Rows<const double> states) override {
    if (states.rows != size() || states.columns != traits_.states) {
      fail("The state of ", traits_.name, " has ", traits_.states,
           " numbers for each environment.");
    }
    for (Index index = 0; index < size(); ++index) {
      copy_row(states[index], traits_.states, rows_[index]);
      finished_[index] = 0;
      simulator_->observe(rows_[index], data().observations[index]);
    }
  }

  std::string state_format() const override {
    return message(traits_.name, " ", traits_.states, "+", traits_.memory.size());
  }

  void persist(const Archive& archive) override {
    archive.value("seed", start_.seed);
    archive.value("first_scenario", start_.first_scenario);
    archive.value("restart", start_.restart);
    std::uint8_t same_scenario = start_.same_scenario ? 1 : 0;
    archive.value("same_scenario", same_scenario);
    start_.same_scenario = same_scenario != 0;
    archive.fixed("states", rows_.flat());
    archive.fixed("clocks", clocks_);
    archive.fixed("episode_steps", episode_steps_);
    archive.fixed("finished", finished_);
    archive.fixed("observations", data().observations.flat());
  }

 private:
  void step_one(Index index, double* action, const double* noise) {
    StepData& out = data();
    if (finished_[index] != 0) {
      out.outcomes[index] = kIdle;
      out.rewards[index] = 0;
      if (start_.restart == Restart::kNextStep) begin_episode(index);
      return;
    }
    const Space& bounds = spaces().action;
    for (Index i = 0; i < bounds.size(); ++i)
      action[i] = std::min(std::max(out.actions[index][i], bounds.low[i]), bounds.high[i]);
    const Index taken = ++episode_steps_[index];
    blaming(index, [&] {
      const Simulator::Result result = simulator_->step(
          rows_[index], {action, out.actions[index], noise}, out.next_observations[index]);
      out.rewards[index] = result.reward;
      out.outcomes[index] = outcome_of(result.terminated, max_steps() > 0 && taken >= max_steps());
    });
    finished_[index] = out.outcomes[index] != kRunning ? 1 : 0;
    if (finished_[index] != 0 && start_.restart == Restart::kSameStep) return begin_episode(index);
    copy_row(out.next_observations[index], out.observations.columns(), out.observations[index]);
  }

  void begin_episode(Index index) {
    const ScratchRows noise(1, traits_.reset_noise);
    draw({index, index + 1}, Purpose::kReset, noise);
    clear(index);
    episode_steps_[index] = 0;
    finished_[index] = 0;
    blaming(index, [&] {
      simulator_->reset(rows_[index], noise.data);
      simulator_->observe(rows_[index], data().observations[index]);
    });
  }

  void clear(Index index) {
    std::ranges::copy(traits_.memory, std::fill_n(rows_[index], traits_.states, 0));
  }

  // The observation may hide a part of the state that has gone wrong.
  void blaming(Index index, const auto& change_state) {
    try {
      change_state();
      for (Index i = 0; i < traits_.states; ++i) {
        if (const double value = rows_[index][i]; !std::isfinite(value)) {
          fail<NumericalError>("The state[", i, "] is ", std::isnan(value) ? "NaN" : "infinite",
                               ". Check the system's arithmetic.");
        }
      }
    } catch (const NumericalError& error) {
      finished_[index] = 1;
      fail<NumericalError>(error.what(), " This was in environment ", index, ", at step ",
                           episode_steps_[index], " of its episode. Nothing was learned from it.");
    }
  }

  // A row for each of at most a packet of environments.
  void draw(Range lanes, Purpose purpose, Rows<double> noise) const {
    static constexpr std::array<std::uint32_t, kMaxLanes> kAllFirst{};
    const Draws all{start_.seed, start_.first_scenario, clocks_.data()};
    const Draws same{all.seed, all.first_stream, &clocks_[lanes.begin], kAllFirst.data()};
    simd::LaneNoise source(start_.same_scenario ? same : all.from(lanes.begin), purpose,
                           lanes.size());
    for (Index column = 0; column < noise.columns;) {
      for (const simd::Floats& packet : source.normal_pair()) {
        const simd::Lanes<float> values = simd::unpack(packet);
        for (Index lane = 0; column < noise.columns && lane < lanes.size(); ++lane)
          noise[lane][column] = values[lane];
        ++column;
      }
    }
  }

  std::shared_ptr<const Simulator> simulator_;
  const Simulator::Traits& traits_;
  Start start_{0, 0, 0, Restart::kNever};
  Table<double> rows_;
  Buffer<std::uint64_t> clocks_;  // steps since `reset`: the place in a scenario's random numbers
  Buffer<Index> episode_steps_;
  Buffer<std::uint32_t> finished_;
};

}  // namespace

Simulator::Simulator(Traits traits) : traits_(std::move(traits)) {
  constexpr Index kMost = 1'000'000;
  const auto require = [](const char* name, Index value, Index least, Index most) {
    if (value < least || value > most)
      fail(name, " must be from ", least, " to ", most, ", but is ", value, ".");
  };
  require("state_size", traits_.states, 1, kMost);
  require("noise_size", std::min(traits_.step_noise, traits_.reset_noise), 0, kMost);
  require("noise_size", std::max(traits_.step_noise, traits_.reset_noise), 0, kMost);
  require("max_steps", traits_.max_steps, 0, Index{1} << 40U);
  for (const Index angle : traits_.angles)
    require("An angle's place", angle, 0, traits_.states - 1);
  traits_.spaces.observation.validate();
  traits_.spaces.action.validate();
}

NativeTask simulated_task(const std::shared_ptr<const Simulator>& simulator) {
  const Simulator::Traits& traits = simulator->traits();
  const auto make = [simulator](const NativeTask& task, Index count) {
    return std::make_unique<SimulatorBatch>(simulator, count, task.max_steps);
  };
  const bool smooth =
      !traits.spaces.action.has_categories() && !traits.spaces.observation.has_categories();
  return {traits.name,
          "",
          traits.spaces,
          traits.max_steps,
          make,
          nullptr,
          smooth ? simulated_physics(simulator) : nullptr};
}

double uniform_from(double normal, double low, double high) {
  return low + (high - low) * 0.5 * std::erfc(-normal / std::numbers::sqrt2);
}

}  // namespace policysearch
