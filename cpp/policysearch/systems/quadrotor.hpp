// A quadrotor that must fly to the origin and hover. State: position, attitude as a quaternion
// (w, x, y, z), velocity, body rates, and its mass, which is drawn anew for each episode and is not
// observed. Controls: the thrusts of the front, left, back and right rotors.
#pragma once

#include "policysearch/systems/system.hpp"

namespace policysearch::systems {

struct Quadrotor {
  static constexpr Index kStates = 14, kActions = 4, kObservations = 13, kMaxSteps = 100;
  static constexpr double kStep = 0.04, kGravity = 9.81, kMaxThrust = 5, kArm = 0.15, kTwist = 0.05;
  static constexpr double kInertia = 0.02, kYawInertia = 0.04, kDrag = 0.3, kSpinDrag = 1;

  static Spaces spaces() {
    return {symmetric_box(std::vector(kObservations, kInfinity)),
            float_box({0, 0, 0, 0}, std::vector(4, kMaxThrust))};
  }

  template <class T>
  static Vector<T, 14> reset(auto& noise) {
    Vector<T, 14> state;
    for (T& value : state) value = noise.uniform(-1, 1);
    const Vector<T, 4> attitude = unit<T>({T(1), 0.2 * state[4], 0.2 * state[5], 0.2 * state[6]});
    for (Index i = 0; i < 4; ++i) state[3 + i] = attitude[i];
    state[13] = 1 + 0.2 * state[13];
    return state;
  }

  // Semi-implicit Euler: the new rates move the pose.
  template <class T>
  static Vector<T, 14> step(const Vector<T, 14>& state, const Vector<T, 4>& thrust,
                            auto& /*noise*/) {
    const auto& [px, py, pz, w, x, y, z, vx, vy, vz, roll, pitch, yaw, mass] = state;
    const auto& [front, left, back, right] = thrust;
    const T lift = (front + left + back + right) / mass;
    const T next_vx = vx + kStep * (2 * lift * (x * z + w * y) - kDrag * vx);
    const T next_vy = vy + kStep * (2 * lift * (y * z - w * x) - kDrag * vy);
    const T next_vz = vz + kStep * (lift * (1 - 2 * (x * x + y * y)) - kGravity - kDrag * vz);

    constexpr double kGyroscopic = (kYawInertia - kInertia) / kInertia;
    const T p = roll + kStep * (kArm / kInertia * (left - right) - kGyroscopic * pitch * yaw -
                                kSpinDrag * roll);
    const T q = pitch + kStep * (kArm / kInertia * (back - front) + kGyroscopic * p * yaw -
                                 kSpinDrag * pitch);
    const T r =
        yaw + kStep * (kTwist / kYawInertia * (front - left + back - right) - kSpinDrag * yaw);
    constexpr double kHalf = kStep / 2;
    const Vector<T, 4> turned =
        unit<T>({w - kHalf * (x * p + y * q + z * r), x + kHalf * (w * p + y * r - z * q),
                 y + kHalf * (w * q + z * p - x * r), z + kHalf * (w * r + x * q - y * p)});
    return {px + kStep * next_vx,
            py + kStep * next_vy,
            pz + kStep * next_vz,
            turned[0],
            turned[1],
            turned[2],
            turned[3],
            next_vx,
            next_vy,
            next_vz,
            p,
            q,
            r,
            mass};
  }

  template <class T>
  static T reward(const Vector<T, 14>& state, const Vector<T, 4>& thrust,
                  const Vector<T, 14>& /*next*/) {
    T cost = 0;
    for (Index i = 0; i < 3; ++i) {
      cost = cost + state[i] * state[i] + state[4 + i] * state[4 + i] +
             0.1 * state[7 + i] * state[7 + i] + 0.02 * state[10 + i] * state[10 + i];
    }
    for (const T& force : thrust)
      cost = cost + 0.02 * (force - kGravity / 4) * (force - kGravity / 4);
    return -cost;
  }

  template <class T>
  static Vector<T, 13> observe(const Vector<T, 14>& state) {
    Vector<T, 13> seen;
    std::copy_n(state.begin(), seen.size(), seen.begin());
    return seen;
  }

 private:
  template <class T>
  static Vector<T, 4> unit(Vector<T, 4> quaternion) {
    const T scale = 1 / sqrt(squared_length(quaternion));
    for (T& value : quaternion) value = value * scale;
    return quaternion;
  }
};

}  // namespace policysearch::systems
