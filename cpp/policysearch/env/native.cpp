#include "policysearch/env/native.hpp"

#include "policysearch/env/system_batch.hpp"
#include "policysearch/systems/acrobot.hpp"
#include "policysearch/systems/cart_pole.hpp"
#include "policysearch/systems/cart_pole_swing_up.hpp"
#include "policysearch/systems/double_pendulum.hpp"
#include "policysearch/systems/linear_quadratic.hpp"
#include "policysearch/systems/mountain_car.hpp"
#include "policysearch/systems/pendulum.hpp"
#include "policysearch/systems/planar_arm.hpp"
#include "policysearch/systems/quadratic_bandit.hpp"
#include "policysearch/systems/quadrotor.hpp"
#include "policysearch/systems/short_corridor.hpp"
#include "policysearch/systems/unicycle.hpp"

namespace policysearch {
namespace {

template <class System>
NativeTask task(std::string id, std::string summary, std::shared_ptr<const Physics> physics = {}) {
  return {std::move(id),
          std::move(summary),
          System::spaces(),
          System::kMaxSteps,
          [](const NativeTask& task, Index count) -> std::unique_ptr<NativeEnvironment> {
            return std::make_unique<SystemBatch<System>>(task, count);
          },
          std::make_shared<SystemLanes<System>>(),
          std::move(physics)};
}

template <class System>
NativeTask planned(std::string id, std::string summary) {
  return task<System>(std::move(id), std::move(summary), make_physics<System>());
}

}  // namespace

const std::vector<NativeTask>& native_tasks() {
  using namespace systems;
  static const std::vector<NativeTask> tasks{
      task<Acrobot>("Acrobot-v1", "Swing a two-link arm up, by torque at its elbow."),
      task<CartPole>("CartPole-v1", "Balance a pole on a cart."),
      task<MountainCar>("MountainCar-v0", "Rock a weak car out of a valley."),
      planned<MountainCarContinuous>("MountainCarContinuous-v0",
                                     "Leave the valley with little effort."),
      planned<Pendulum>("Pendulum-v1", "Swing a pendulum up and hold it."),
      planned<CartPoleSwingUp>("policysearch/CartPoleSwingUp-v0",
                               "Swing a pole up on a cart, and hold it."),
      planned<DoublePendulum>("policysearch/DoublePendulum-v0",
                              "Swing two links up, and hold them."),
      planned<LinearQuadratic>("policysearch/LinearQuadratic-v0", "Steer two integrators to zero."),
      planned<MinimumTimeCar>("policysearch/MountainCar-v0", "Leave the valley in the least time."),
      planned<PlanarArm<false>>("policysearch/PlanarArm-v0",
                                "Pass via-points and an obstacle, to a target."),
      planned<PlanarArm<true>>("policysearch/PlanarArmTarget-v0",
                               "The same, with a new target in each episode."),
      task<QuadraticBandit<10>>("policysearch/QuadraticBandit-v0", "Find the best of 10 numbers."),
      task<QuadraticBandit<25>>("policysearch/QuadraticBandit25-v0", "The same with 25."),
      task<QuadraticBandit<50>>("policysearch/QuadraticBandit50-v0", "The same with 50."),
      planned<Quadrotor>("policysearch/Quadrotor-v0",
                         "Fly to a point and hover, whatever the mass."),
      task<ShortCorridor>("policysearch/ShortCorridor-v0", "Cross three cells that look alike."),
      planned<Unicycle>("policysearch/Unicycle-v0", "Park a wheeled robot."),
  };
  return tasks;
}

const NativeTask& native_task(const std::string& id) {
  std::vector<std::string> ids;
  for (const NativeTask& task : native_tasks()) {
    if (task.id == id) return task;
    ids.push_back(task.id);
  }
  fail("There is no native task '", id, "'. The native tasks are ", join(ids), ".");
}

Problem NativeTask::problem() const {
  return {spaces,       [task = *this](Index count) { return task.make(task, count); },
          std::nullopt, max_steps,
          lanes,        physics,
          true};
}

}  // namespace policysearch
