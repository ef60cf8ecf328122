#include "policysearch/env/native.hpp"
#include "policysearch/env/system_physics.hpp"
#include "policysearch/systems/cart_pole_swing_up.hpp"
#include "policysearch/systems/double_pendulum.hpp"
#include "policysearch/systems/linear_quadratic.hpp"
#include "policysearch/systems/mountain_car.hpp"
#include "policysearch/systems/pendulum.hpp"
#include "policysearch/systems/planar_arm.hpp"
#include "policysearch/systems/quadrotor.hpp"
#include "policysearch/systems/unicycle.hpp"

namespace policysearch {

template <class System>
std::shared_ptr<const Physics> make_physics() {
  return std::make_shared<SystemPhysics<System>>();
}

template std::shared_ptr<const Physics> make_physics<systems::CartPoleSwingUp>();
template std::shared_ptr<const Physics> make_physics<systems::DoublePendulum>();
template std::shared_ptr<const Physics> make_physics<systems::LinearQuadratic>();
template std::shared_ptr<const Physics> make_physics<systems::MinimumTimeCar>();
template std::shared_ptr<const Physics> make_physics<systems::MountainCarContinuous>();
template std::shared_ptr<const Physics> make_physics<systems::Pendulum>();
template std::shared_ptr<const Physics> make_physics<systems::PlanarArm<false>>();
template std::shared_ptr<const Physics> make_physics<systems::PlanarArm<true>>();
template std::shared_ptr<const Physics> make_physics<systems::Quadrotor>();
template std::shared_ptr<const Physics> make_physics<systems::Unicycle>();

}  // namespace policysearch
