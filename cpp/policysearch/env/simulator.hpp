// A task as functions of one state, in double precision. From these come a batch of environments
// that threads share, checkpoints that resume exactly, and Physics to plan with.
#pragma once

#include "policysearch/env/native.hpp"

namespace policysearch {

// Many threads call it at once. A row holds the physical state, and then its memory: whatever else
// an episode carries along, such as its parameters.
class Simulator {
 public:
  struct Traits {
    std::string name;
    Spaces spaces;
    Index states;
    Index max_steps = 0;    // 0 for no limit
    Index reset_noise = 0;  // standard normal numbers for a reset
    Index step_noise = 0;
    std::vector<double> memory = {};  // as planning takes it
    std::vector<Index> angles = {};
    bool costly = false;  // see Environment::costly
  };
  struct Inputs {
    const double* action;  // within its bounds, except in planning
    const double* asked;   // before it was clipped
    const double* noise;
  };
  struct Result {
    double reward;
    bool terminated = false;
  };

  explicit Simulator(Traits traits);
  virtual ~Simulator() = default;
  const Traits& traits() const { return traits_; }
  Index row_size() const { return traits_.states + std::ssize(traits_.memory); }

  // The row starts as zeros, with the memory of the traits.
  virtual void reset(double* row, const double* noise) const = 0;
  // It throws NumericalError if the physics has become unstable. Planning wants no observation.
  virtual Result step(double* row, const Inputs& inputs, double* observation) const = 0;
  virtual void observe(const double* row, double* observation) const = 0;
  // The reward of a step that would lead to `next`. It need only bend as the true one does, since
  // planning takes second derivatives from it. Those that can tell without a step save much time.
  virtual std::optional<double> reward_between(const double* /*row*/, const double* /*action*/,
                                               const double* /*next*/) const {
    return std::nullopt;
  }

 private:
  Traits traits_;
};

NativeTask simulated_task(const std::shared_ptr<const Simulator>& simulator);
// Its derivatives are central differences.
std::shared_ptr<const Physics> simulated_physics(const std::shared_ptr<const Simulator>& simulator);

// Turns a standard normal number into a uniform one.
double uniform_from(double normal, double low, double high);

}  // namespace policysearch
