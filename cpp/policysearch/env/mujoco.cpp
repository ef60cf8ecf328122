#include "policysearch/env/mujoco.hpp"

#include <atomic>
#include <cmath>
#include <csetjmp>
#include <thread>

#include "policysearch/base/error.hpp"

namespace policysearch {
namespace {

// Left alone, MuJoCo writes warnings to a file and ends the process on an error. Its frames are C,
// so no exception may pass through them.
struct Guard {
  std::jmp_buf escape;
  int error_level;
  std::array<char, 1024> complaint;
};
thread_local Guard guard;

void take_message(const MujocoModel::Message* message) {
  guard.complaint = message->subject;
  if (message->level == guard.error_level) std::longjmp(guard.escape, 1);
}

[[gnu::noinline]] bool survives(const MujocoModel& model, MujocoModel::Call call, void* data,
                                Index times) {
  guard.error_level = model.error_level;
  if (setjmp(guard.escape) != 0) return false;
  for (Index done = 0; done < times; ++done) call(model.handle, data);
  return true;
}

// One of the model's mjData, for as long as this lives. A thread tends to get the same one again.
class Loan {
 public:
  struct alignas(kPacketBytes) Flag {
    std::atomic<bool> taken = false;
  };

  Loan(const MujocoModel& model, std::span<Flag> flags) : model_(model) {
    thread_local std::size_t latest = 0;
    for (std::size_t tried = 1; flags[latest %= flags.size()].taken.exchange(true); ++latest) {
      if (tried++ % flags.size() == 0) std::this_thread::yield();
    }
    flag_ = &flags[latest];
    data_ = &model.data[latest];
  }
  ~Loan() { flag_->taken.store(false, std::memory_order_release); }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  const MujocoData& data() const { return *data_; }
  std::span<double> operator[](MujocoData::Field field) const {
    return model_.field(*data_, field);
  }

  void load(const double* row, const double* controls = nullptr) const {
    exchange(model_.set_state, const_cast<double*>(row));
    for (double& control : (*this)[MujocoData::kControls])
      control = controls != nullptr ? *controls++ : 0;
  }
  void save(double* row) const { exchange(model_.get_state, row); }

  // An unstable step resets the state in silence, and only the warnings' counters tell.
  void run(MujocoModel::Call call, Index times = 1) const {
    const MujocoModel::Handler earlier = model_.set_thread_handler(take_message);
    const bool sound = survives(model_, call, data_->handle, times) &&
                       std::ranges::all_of(data_->warnings, [](const int* n) { return *n == 0; });
    const std::string complaint = sound ? "" : guard.complaint.data();
    if (!sound) survives(model_, model_.reset_data, data_->handle, 1);
    model_.set_thread_handler(earlier);
    if (!sound) fail_as_unstable(complaint);
  }

  [[noreturn]] static void fail_as_unstable(const std::string& complaint) {
    fail<NumericalError>("MuJoCo's physics failed (", complaint, "). If it is unstable, lower the ",
                         "timestep or the gains, add damping or armature, or use an implicit ",
                         "integrator.");
  }

 private:
  void exchange(MujocoModel::Copy copy, double* row) const {
    copy(model_.handle, data_->handle, row, model_.physical_parts);
    copy(model_.handle, data_->handle, row + model_.physical_start.size(), model_.other_parts);
  }

  const MujocoModel& model_;
  Flag* flag_;
  const MujocoData* data_;
};

// The memory ends with how far ahead of the first position the torso was last seen.
class MujocoSimulator final : public Simulator {
 public:
  MujocoSimulator(Traits traits, const MujocoModel& model, std::shared_ptr<const MujocoTask> task)
      : Simulator(std::move(traits)),
        model_(model),
        task_(std::move(task)),
        flags_(model.data.size()) {}

  void reset(double* row, const double* noise) const override {
    const Loan loan(model_, flags_);
    std::ranges::copy(model_.physical_start, row);
    pose(loan, row, nullptr);
    task_->reset(model_, loan.data(), noise);
    loan.save(row);
  }

  Result step(double* row, const Inputs& inputs, double* observation) const override {
    const Loan loan(model_, flags_);
    const MujocoTask::Traits& needs = task_->traits();
    double& lead = row[row_size() - 1];
    const double before = row[0] + lead;
    loan.load(row, inputs.action);
    loan.run(model_.step, model_.frame_skip);
    require_tame(loan[MujocoData::kVelocities]);
    loan.save(row);
    if (needs.after_step != nullptr) loan.run(model_.*needs.after_step);
    lead = needs.tracks_torso ? loan[MujocoData::kBodies][3] - row[0] : 0;
    if (observation != nullptr) task_->observe(model_, loan.data(), observation);
    return task_->judge(model_, loan.data(), inputs.asked, (row[0] + lead - before) / duration());
  }

  void observe(const double* row, double* observation) const override {
    const Loan loan(model_, flags_);
    pose(loan, row, nullptr);
    task_->observe(model_, loan.data(), observation);
  }

  std::optional<double> reward_between(const double* row, const double* action,
                                       const double* next) const override {
    try {
      const Loan loan(model_, flags_);
      pose(loan, next, action);
      return task_->judge(model_, loan.data(), action, (next[0] - row[0]) / duration()).reward;
    } catch (const NumericalError&) {
      return NAN;
    }
  }

 private:
  double duration() const { return model_.timestep * static_cast<double>(model_.frame_skip); }

  // Nothing that a task reads may be left from another environment.
  void pose(const Loan& loan, const double* row, const double* controls) const {
    loan.load(row, controls);
    loan.run(task_->traits().after_step == &MujocoModel::forward ? model_.forward
                                                                 : model_.kinematics);
    std::ranges::fill(loan[MujocoData::kContactForces], 0);
  }

  // MuJoCo objects only near 10¹⁰, some steps after a blow-up has begun to give nonsense.
  void require_tame(std::span<const double> velocities) const {
    constexpr double kWildestMove = 100;  // metres or radians in one timestep
    for (Index i = 0; const double velocity : velocities) {
      if (!(std::abs(velocity) * model_.timestep < kWildestMove))
        Loan::fail_as_unstable(message("qvel[", i, "] has reached ", velocity));
      ++i;
    }
  }

  MujocoModel model_;
  std::shared_ptr<const MujocoTask> task_;
  mutable std::vector<Loan::Flag> flags_;
};

}  // namespace

NativeTask simulated_task(const std::string& name, const Spaces& spaces, Index max_steps,
                          const MujocoModel& model, std::shared_ptr<const MujocoTask> task) {
  Simulator::Traits traits{.name = name,
                           .spaces = spaces,
                           .states = std::ssize(model.physical_start),
                           .max_steps = max_steps,
                           .reset_noise = task->traits().noise,
                           .memory = model.other_start,
                           .costly = true};
  traits.memory.push_back(0);
  return simulated_task(std::make_shared<MujocoSimulator>(traits, model, std::move(task)));
}

}  // namespace policysearch
