// The twins of Gymnasium's MuJoCo tasks in version 5, and tasks from a user's functions.
#include <cmath>
#include <numbers>
#include <numeric>

#include "policysearch/base/error.hpp"
#include "policysearch/env/mujoco.hpp"

namespace policysearch {
namespace {

using enum MujocoData::Field;
using Result = Simulator::Result;

Index joint_numbers(const MujocoModel& model) {
  return model.field_sizes[kPositions] + model.field_sizes[kVelocities];
}

// Returns the noise that is left.
const double* jitter(std::span<double> values, double reach, const double* noise) {
  for (double& value : values) value += uniform_from(*noise++, -reach, reach);
  return noise;
}

void jitter_joints(const MujocoModel& model, const MujocoData& data, double reach,
                   const double* noise) {
  jitter(model.field(data, kVelocities), reach,
         jitter(model.field(data, kPositions), reach, noise));
}

double effort(const MujocoModel& model, const double* action) {
  return std::inner_product(action, action + model.field_sizes[kControls], action, 0.0);
}

struct Bounds {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;

  bool hold(double value) const { return low < value && value < high; }
};

// A body that is paid for its speed, and for each step that it stays healthy.
struct Gait {
  Index hidden_positions;  // those along the floor; the height comes next, and then the tilt
  double effort_weight = 0;
  double reset_reach;
  bool normal_velocities = false;  // at a reset; otherwise they are uniform
  double speed_weight = 1;
  double health_reward = 0;
  Bounds height = {};
  Bounds tilt = {};
  Bounds others = {};  // the further positions, and the velocities
  double fastest_seen = HUGE_VAL;
  double contact_weight = 0;
};

class GaitTask final : public MujocoTask {
 public:
  GaitTask(const MujocoModel& model, const Gait& gait)
      : MujocoTask({joint_numbers(model),
                    gait.contact_weight > 0 ? &MujocoModel::contact_forces : nullptr,
                    gait.contact_weight > 0}),
        gait_(gait) {}

  void reset(const MujocoModel& model, const MujocoData& data, const double* noise) const override {
    if (!gait_.normal_velocities) return jitter_joints(model, data, gait_.reset_reach, noise);
    noise = jitter(model.field(data, kPositions), gait_.reset_reach, noise);
    for (double& velocity : model.field(data, kVelocities)) velocity = gait_.reset_reach * *noise++;
  }

  void observe(const MujocoModel& model, const MujocoData& data,
               double* observation) const override {
    observation = std::ranges::copy(shown_positions(model, data), observation).out;
    for (const double velocity : model.field(data, kVelocities))
      *observation++ = std::clamp(velocity, -gait_.fastest_seen, gait_.fastest_seen);
    for (const double force : contacts(model, data)) *observation++ = std::clamp(force, -1.0, 1.0);
  }

  Result judge(const MujocoModel& model, const MujocoData& data, const double* action,
               double speed) const override {
    const std::span<const double> positions = shown_positions(model, data);
    const auto usual = [&](double value) { return gait_.others.hold(value); };
    const bool healthy = gait_.height.hold(positions[0]) && gait_.tilt.hold(positions[1]) &&
                         std::ranges::all_of(positions.subspan(1), usual) &&
                         std::ranges::all_of(model.field(data, kVelocities), usual);
    double cost = gait_.effort_weight * effort(model, action);
    for (const double force : contacts(model, data))
      cost += gait_.contact_weight * std::min(force * force, 1.0);
    return {gait_.speed_weight * speed + (healthy ? gait_.health_reward : 0) - cost, !healthy};
  }

 private:
  std::span<const double> shown_positions(const MujocoModel& model, const MujocoData& data) const {
    return model.field(data, kPositions).subspan(gait_.hidden_positions);
  }
  // Without the world's.
  std::span<const double> contacts(const MujocoModel& model, const MujocoData& data) const {
    if (gait_.contact_weight == 0) return {};
    return model.field(data, kContactForces).subspan(6);
  }

  Gait gait_;
};

// Two joints of an arm, and then two that place the target.
class Reacher final : public MujocoTask {
 public:
  Reacher() : MujocoTask({6}) {}

  void reset(const MujocoModel& model, const MujocoData& data, const double* noise) const override {
    const std::span<double> positions = model.field(data, kPositions);
    noise = jitter(positions.first(2), 0.1, noise);
    noise = jitter(model.field(data, kVelocities).first(2), 0.005, noise);
    const double radius = 0.2 * std::sqrt(uniform_from(noise[0], 0, 1));
    const double bearing = uniform_from(noise[1], 0, 2 * std::numbers::pi);
    positions[2] = radius * std::cos(bearing);
    positions[3] = radius * std::sin(bearing);
  }

  void observe(const MujocoModel& /*model*/, const MujocoData& data,
               double* observation) const override {
    const double* q = data.fields[kPositions];
    const double* v = data.fields[kVelocities];
    std::ranges::copy(std::array{std::cos(q[0]), std::cos(q[1]), std::sin(q[0]), std::sin(q[1]),
                                 q[2], q[3], v[0], v[1], gap(data, 0), gap(data, 1)},
                      observation);
  }

  Result judge(const MujocoModel& model, const MujocoData& data, const double* action,
               double /*speed*/) const override {
    return {-std::hypot(gap(data, 0), gap(data, 1), gap(data, 2)) - effort(model, action)};
  }

 private:
  static double gap(const MujocoData& data, Index axis) {
    constexpr Index kFingertip = 3, kTarget = 4;
    return data.fields[kBodies][3 * kFingertip + axis] - data.fields[kBodies][3 * kTarget + axis];
  }
};

class UsersTask final : public MujocoTask {
 public:
  UsersTask(const MujocoFunctions& functions, const MujocoModel& model)
      : MujocoTask({functions.reset != nullptr ? functions.noise_size : joint_numbers(model),
                    functions.has_sensors ? &MujocoModel::forward : &MujocoModel::kinematics}),
        functions_(functions) {}

  void reset(const MujocoModel& model, const MujocoData& data, const double* noise) const override {
    if (functions_.reset == nullptr) return jitter_joints(model, data, 0.01, noise);
    if (functions_.reset(data.fields.data(), noise) == POLICYSEARCH_FAILED)
      report(model, data, "reset", std::span(noise, functions_.noise_size));
  }

  void observe(const MujocoModel& model, const MujocoData& data,
               double* observation) const override {
    if (functions_.observe == nullptr)
      return model.get_state(model.handle, data.handle, observation, model.physical_parts);
    const std::span seen(observation, functions_.observation_size);
    std::ranges::fill(seen, 0);
    if (functions_.observe(data.fields.data(), observation) == POLICYSEARCH_FAILED)
      report(model, data, "observe", seen);
  }

  Result judge(const MujocoModel& model, const MujocoData& data, const double* /*action*/,
               double /*speed*/) const override {
    const std::span<const double> applied = model.field(data, kControls);
    double reward = NAN;
    const int status = functions_.reward(data.fields.data(), applied.data(), &reward);
    if (status == POLICYSEARCH_FAILED) report(model, data, "reward", applied);
    return {reward, status == POLICYSEARCH_TERMINATED};
  }

 private:
  [[noreturn]] void report(const MujocoModel& model, const MujocoData& data, const char* function,
                           std::span<const double> last) const {
    std::vector<std::span<const double>> arguments(data.fields.size() + 1, last);
    for (std::size_t i = 0; i < data.fields.size(); ++i) arguments[i] = model.field(data, i);
    report_failure(functions_.on_failure, function, arguments);
  }

  MujocoFunctions functions_;
};

}  // namespace

std::shared_ptr<const MujocoTask> mujoco_twin(const std::string& id, const MujocoModel& model) {
  static const std::map<std::string, Gait> gaits{
      {"InvertedPendulum-v5",
       {.hidden_positions = 0,
        .reset_reach = 0.01,
        .speed_weight = 0,
        .health_reward = 1,
        .tilt = {-0.2, 0.2}}},
      {"Swimmer-v5", {.hidden_positions = 2, .effort_weight = 1e-4, .reset_reach = 0.1}},
      {"HalfCheetah-v5",
       {.hidden_positions = 1,
        .effort_weight = 0.1,
        .reset_reach = 0.1,
        .normal_velocities = true}},
      {"Hopper-v5",
       {.hidden_positions = 1,
        .effort_weight = 1e-3,
        .reset_reach = 0.005,
        .health_reward = 1,
        .height = {.low = 0.7},
        .tilt = {-0.2, 0.2},
        .others = {-100, 100},
        .fastest_seen = 10}},
      {"Walker2d-v5",
       {.hidden_positions = 1,
        .effort_weight = 1e-3,
        .reset_reach = 0.005,
        .health_reward = 1,
        .height = {0.8, 2},
        .tilt = {-1, 1},
        .fastest_seen = 10}},
      {"Ant-v5",
       {.hidden_positions = 2,
        .effort_weight = 0.5,
        .reset_reach = 0.1,
        .normal_velocities = true,
        .health_reward = 1,
        .height = {0.2, 1},
        .contact_weight = 5e-4}}};
  if (id == "Reacher-v5") return std::make_shared<Reacher>();
  return std::make_shared<GaitTask>(model, gaits.at(id));
}

std::shared_ptr<const MujocoTask> mujoco_task(const MujocoFunctions& functions,
                                              const MujocoModel& model) {
  return std::make_shared<UsersTask>(functions, model);
}

}  // namespace policysearch
