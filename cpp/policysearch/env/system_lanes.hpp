// Any system as a LaneSystem. Private: it includes Eigen.
#pragma once

#include "policysearch/base/lane_noise.hpp"
#include "policysearch/env/lane_system.hpp"
#include "policysearch/systems/system.hpp"

namespace policysearch {

template <class System>
auto sensed(const std::array<simd::Floats, System::kStates>& state, const Draws& draws) {
  simd::LaneNoise noise(draws, Purpose::kSensor);
  return systems::observation_of<System>(state, noise);
}

template <class System>
simd::Floats terminal_flag(const std::array<simd::Floats, System::kStates>& state) {
  if constexpr (requires { System::terminal(state); }) {
    return zero_unless(System::terminal(state), 1);
  } else {
    return 0;
  }
}

template <std::size_t kRows>
std::array<simd::Floats, kRows> load_packets(Rows<const float> block, Index lane) {
  std::array<simd::Floats, kRows> packets;
  for (std::size_t row = 0; row < kRows; ++row) packets[row] = simd::load(block[row] + lane);
  return packets;
}

template <std::size_t kRows>
void store_packets(const std::array<simd::Floats, kRows>& packets, Rows<float> block, Index lane) {
  for (std::size_t row = 0; row < kRows; ++row) simd::store(block[row] + lane, packets[row]);
}

template <class System>
class SystemLanes final : public LaneSystem {
 public:
  Index state_size() const override { return System::kStates; }

  void start(const Draws& draws, Index count, const Blocks& blocks) const override {
    for (Index lane = 0; lane < count; lane += simd::kLanes) {
      simd::LaneNoise noise(draws.from(lane), Purpose::kReset);
      const auto state = System::template reset<simd::Floats>(noise);
      store_packets(state, blocks.states, lane);
      store_packets(sensed<System>(state, draws.from(lane)), blocks.observations, lane);
    }
  }

  [[gnu::flatten]] bool step(const Draws& draws, Index count, const Blocks& given) const override {
    const Blocks blocks = given;  // a copy that the stores cannot alias
    simd::Floats ended = 0;
    for (Index lane = 0; lane < count; lane += simd::kLanes) {
      const auto state = load_packets<System::kStates>(blocks.states, lane);
      const auto action = load_packets<System::kActions>(blocks.actions, lane);
      simd::LaneNoise noise(draws.from(lane), Purpose::kDynamics);
      const auto next = System::step(state, action, noise);
      const simd::Floats terminal = terminal_flag<System>(next);
      simd::store(blocks.rewards + lane, System::reward(state, action, next));
      simd::store(blocks.terminal + lane, terminal);
      store_packets(next, blocks.states, lane);
      store_packets(sensed<System>(next, draws.from(lane)), blocks.observations, lane);
      ended += terminal;
    }
    return simd::sum(ended) > 0;
  }
};

}  // namespace policysearch
