// MuJoCo as a Simulator. The core is built without it: whoever has loaded the library hands over
// its functions, and the addresses and numbers that differ between its versions.
#pragma once

#include "policysearch/env/c_system.hpp"

namespace policysearch {

// One mjData. States are copied in and out of it, so a thread needs one for all its environments.
struct MujocoData {
  // The first of the fields. A user's task may read more.
  enum Field : std::uint8_t { kPositions, kVelocities, kControls, kBodies, kContactForces };

  void* handle;
  std::vector<double*> fields;
  std::vector<const int*> warnings;  // the counter of each kind
};

struct MujocoModel {
  using Call = void (*)(const void* model, void* data);
  using Copy = void (*)(const void* model, void* data, double* state, int parts);
  struct Message {
    int level;
    int topic;
    std::array<char, 1024> subject;
  };
  using Handler = void (*)(const Message*);

  Call step, forward, kinematics, contact_forces, reset_data;
  Copy get_state, set_state;
  Handler (*set_thread_handler)(Handler);
  int error_level;

  const void* handle;
  std::vector<MujocoData> data;
  std::vector<Index> field_sizes;
  // The positions, velocities and activations; and the rest that a step depends on, such as the
  // solver's warm start. Each has its mask of mjtState, and its values at the start.
  int physical_parts, other_parts;
  std::vector<double> physical_start, other_start;
  Index frame_skip;
  double timestep;
  std::shared_ptr<void> owner;

  std::span<double> field(const MujocoData& of, std::size_t index) const {
    return {of.fields[index], static_cast<std::size_t>(field_sizes[index])};
  }
};

// What makes a model a task.
class MujocoTask {
 public:
  struct Traits {
    Index noise;  // for a reset
    // What must be worked out after a step. Without it, bodies are where its last part found them.
    MujocoModel::Call MujocoModel::* after_step = nullptr;
    bool tracks_torso = false;  // speed is that of the first body, not of the first position
  };

  explicit MujocoTask(Traits traits) : traits_(traits) {}
  virtual ~MujocoTask() = default;
  const Traits& traits() const { return traits_; }

  // Changes the state that the model starts in.
  virtual void reset(const MujocoModel& model, const MujocoData& data,
                     const double* noise) const = 0;
  virtual void observe(const MujocoModel& model, const MujocoData& data,
                       double* observation) const = 0;
  // After a step. `speed` is how fast it went along the first axis.
  virtual Simulator::Result judge(const MujocoModel& model, const MujocoData& data,
                                  const double* action, double speed) const = 0;

 private:
  Traits traits_;
};

// A user's functions, which return as those of system.h do. Only `reward` is needed.
struct MujocoFunctions {
  int (*reset)(double* const* fields, const double* noise);
  int (*reward)(double* const* fields, const double* action, double* reward);
  int (*observe)(double* const* fields, double* observation);
  Index noise_size;
  Index observation_size;
  bool has_sensors;
  FailureHook on_failure;
};

std::shared_ptr<const MujocoTask> mujoco_twin(const std::string& id, const MujocoModel& model);
std::shared_ptr<const MujocoTask> mujoco_task(const MujocoFunctions& functions,
                                              const MujocoModel& model);

NativeTask simulated_task(const std::string& name, const Spaces& spaces, Index max_steps,
                          const MujocoModel& model, std::shared_ptr<const MujocoTask> task);

}  // namespace policysearch
