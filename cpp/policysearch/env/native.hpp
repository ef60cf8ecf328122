// Tasks that the core steps itself. The built-in ones go across SIMD lanes.
#pragma once

#include <string>
#include <vector>

#include "policysearch/env/environment.hpp"

namespace policysearch {

class NativeEnvironment : public Environment {
 public:
  using Environment::Environment;

  bool divisible() const override { return true; }

  // One environment to a row. It also refreshes the observations.
  virtual void set_states(Rows<const double> states) = 0;
};

struct NativeTask {
  std::string id;
  std::string summary;
  Spaces spaces;
  Index max_steps;  // 0 for no limit
  std::function<std::unique_ptr<NativeEnvironment>(const NativeTask& task, Index count)> make;
  std::shared_ptr<const LaneSystem> lanes;
  std::shared_ptr<const Physics> physics;  // if it can be planned for

  Problem problem() const;
};

const std::vector<NativeTask>& native_tasks();
const NativeTask& native_task(const std::string& id);

// For the built-in systems with continuous actions. They are compiled apart, to share out the
// build.
template <class System>
std::shared_ptr<const Physics> make_physics();

}  // namespace policysearch
