// Any system as Physics, with exact derivatives by dual numbers. Points take the SIMD lanes: the
// steps of a trajectory, or the step lengths of a line search. Private: it includes Eigen.
#pragma once

#include "policysearch/base/dual.hpp"
#include "policysearch/env/dynamics.hpp"
#include "policysearch/systems/system.hpp"

namespace policysearch {

template <class System>
struct PointPacket {
  using Doubles = simd::Doubles;
  using Slope = simd::Dual<Doubles>;
  static constexpr Index kStates = System::kStates, kControls = System::kActions,
                         kSize = kStates + kControls;
  template <class T>
  using State = std::array<T, kStates>;
  template <class T>
  using Control = std::array<T, kControls>;

  PointPacket(Rows<const double> points, Index first)
      : count(std::min(simd::kDoubles, points.rows - first)) {
    for (Index i = 0; i < kStates; ++i)
      x[i] = simd::gather(points[first] + i, points.columns, count);
    for (Index i = 0; i < kControls; ++i)
      u[i] = simd::gather(points[first] + kStates + i, points.columns, count);
  }

  [[gnu::flatten]] State<Doubles> next() const {
    return System::step(x, u, systems::kNoNoise<Doubles>);
  }

  // The next state, with its slope along one axis of the point.
  [[gnu::flatten, gnu::noinline]] State<Slope> next_along(Index axis) const {
    return System::step(along(x, axis), along(u, axis - kStates), systems::kNoNoise<Slope>);
  }

  template <std::size_t kCount>
  static std::array<Slope, kCount> along(const std::array<Doubles, kCount>& values, Index axis) {
    std::array<Slope, kCount> duals;
    for (Index i = 0; i < Index{kCount}; ++i) duals[i] = {values[i], i == axis ? 1.0 : 0.0};
    return duals;
  }

  template <std::size_t kCount>
  void write(const std::array<Doubles, kCount>& values, Rows<double> rows, Index first) const {
    for (std::size_t i = 0; i < kCount; ++i)
      simd::scatter(values[i], rows[first] + i, rows.columns, count);
  }

  Index count;
  State<Doubles> x;
  Control<Doubles> u;
};

// Where the reward reads the next state, the Hessian takes that as linear in the point, as the
// planner does.
template <class System>
class RewardCost final : public Cost {
  using Packet = PointPacket<System>;
  using Slope = Packet::Slope;
  using Bend = simd::Dual<Slope>;
  static constexpr Index kStates = Packet::kStates, kSize = Packet::kSize;

 public:
  RewardCost() : Cost({kStates, Packet::kControls}, {.gauss_newton = true}) {}

  void evaluate(const Stretch& stretch, double* values) const override {
    for (Index first = 0; first < stretch.points.rows; first += simd::kDoubles) {
      const Packet at(stretch.points, first);
      simd::scatter(stretch.terminal ? 0 : -System::reward(at.x, at.u, at.next()), values + first,
                    1, at.count);
    }
  }

  void expand(const Stretch& stretch, Rows<double> gradients,
              Rows<double> hessians) const override {
    std::ranges::fill(gradients.flat(), 0);
    std::ranges::fill(hessians.flat(), 0);
    const Index stride = kSize * hessians.columns;
    for (Index first = 0; !stretch.terminal && first < stretch.points.rows;
         first += simd::kDoubles) {
      const Packet at(stretch.points, first);
      const Index room = std::min(at.count, hessians.rows / kSize - first);
      std::array<typename Packet::template State<Slope>, kSize> next;
      for (Index i = 0; i < kSize; ++i) {
        next[i] = at.next_along(i);
        for (Index j = room > 0 ? 0 : i; j <= i; ++j) {
          const Bend cost = -reward_along(at, i, j, next[i], next[j]);
          if (j == i)
            simd::scatter(cost.value.slope, gradients[first] + i, gradients.columns, at.count);
          if (room <= 0) continue;
          simd::scatter(cost.slope.slope, hessians[first * kSize + i] + j, stride, room);
          simd::scatter(cost.slope.slope, hessians[first * kSize + j] + i, stride, room);
        }
      }
    }
  }

 private:
  [[gnu::flatten]] static Bend reward_along(const Packet& at, Index i, Index j,
                                            const auto& next_by_i, const auto& next_by_j) {
    const auto both = []<std::size_t kCount>(const std::array<Slope, kCount>& inner,
                                             const std::array<Slope, kCount>& outer) {
      std::array<Bend, kCount> bends;
      for (std::size_t k = 0; k < kCount; ++k) bends[k] = {inner[k], {outer[k].slope, 0.0}};
      return bends;
    };
    return System::reward(both(Packet::along(at.x, i), Packet::along(at.x, j)),
                          both(Packet::along(at.u, i - kStates), Packet::along(at.u, j - kStates)),
                          both(next_by_i, next_by_j));
  }
};

template <class System>
class SystemPhysics final : public Physics {
  using Packet = PointPacket<System>;
  static constexpr Index kStates = Packet::kStates;

 public:
  SystemPhysics()
      : Physics({kStates, Packet::kControls}, {.lanes = simd::kDoubles}, System::spaces(),
                systems::angles_of<System>()) {}

  void step(Rows<const double> points, Rows<double> next) const override {
    for (Index first = 0; first < points.rows; first += simd::kDoubles) {
      const Packet at(points, first);
      at.write(at.next(), next, first);
    }
  }

  void linearize(Rows<const double> points, Rows<double> jacobians) const override {
    for (Index first = 0; first < points.rows; first += simd::kDoubles) {
      const Packet at(points, first);
      for (Index axis = 0; axis < Packet::kSize; ++axis) {
        const auto next = at.next_along(axis);
        for (Index i = 0; i < kStates; ++i) {
          simd::scatter(next[i].slope, jacobians[first * kStates + i] + axis,
                        kStates * jacobians.columns, at.count);
        }
      }
    }
  }

  void observe(Rows<const double> points, Rows<double> observations) const override {
    for (Index first = 0; first < points.rows; first += simd::kDoubles) {
      const Packet at(points, first);
      at.write(systems::observation_of<System>(at.x, systems::kNoNoise<simd::Doubles>),
               observations, first);
    }
  }

  std::shared_ptr<const Cost> cost() const override {
    return std::make_shared<RewardCost<System>>();
  }

  std::optional<Reward> reward() const override {
    if constexpr (requires { System::kTip; }) {
      Reward reward{1,
                    std::vector(kStates, 0.0),
                    {1 / System::kWidth},
                    Table<double>(0, System::kTip[0].size())};
      for (const auto& row : System::kTip)
        reward.projection.append({row.data(), 1, std::ssize(row)});
      return reward;
    }
    return std::nullopt;
  }
};

}  // namespace policysearch
