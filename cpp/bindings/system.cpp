// Users' compiled systems and MuJoCo models as native tasks. Python finds the addresses.
#include "bindings/python.hpp"
#include "policysearch/env/mujoco.hpp"

namespace policysearch::bindings {
namespace {

using Address = std::uintptr_t;

template <class Pointer>
void point(Pointer& pointer, py::handle address) {
  pointer =
      reinterpret_cast<Pointer>(address.cast<Address>());  // NOLINT(performance-no-int-to-ptr)
}

FailureHook failure_hook(const py::object& explain) {
  return [held = hold(explain)](const std::string& function,
                                const std::vector<std::vector<double>>& arguments) {
    const py::gil_scoped_acquire gil;
    (*held)(function, arguments);
  };
}

// See Functions in _compiled.py.
SystemDefinition from_functions(const py::object& functions, Spaces spaces, Index state_size,
                                Index noise_size, std::vector<Index> angles) {
  SystemDefinition system;
  point(system.reset, functions.attr("address")("reset"));
  point(system.step, functions.attr("address")("step"));
  point(system.observe, functions.attr("address")("observe"));
  system.spaces = std::move(spaces);
  system.state_size = state_size;
  system.noise_size = noise_size;
  system.angles = std::move(angles);
  system.on_failure = failure_hook(functions.attr("explain"));
  return system;
}

SystemDefinition from_struct(py::handle address) {
  const PolicysearchSystem* system = nullptr;
  point(system, address);
  return SystemDefinition(*system);
}

using Ranges = std::vector<std::tuple<std::string, double, double>>;

Ranges ranges_of(const SystemDefinition& system) {
  Ranges ranges;
  for (const auto& [name, low, high] : system.parameters) ranges.emplace_back(name, low, high);
  return ranges;
}

NativeTask task_with(SystemDefinition system, const Ranges& ranges, Index max_steps) {
  system.parameters.clear();
  for (const auto& [name, low, high] : ranges) system.parameters.push_back({name, low, high});
  system.max_steps = max_steps;
  return system.task();
}

// See Model in _mujoco.py.
MujocoModel mujoco_model(const py::object& source) {
  MujocoModel model{};
  const py::object function = source.attr("function");
  point(model.step, function("mj_step"));
  point(model.forward, function("mj_forward"));
  point(model.kinematics, function("mj_kinematics"));
  point(model.contact_forces, function("mj_rnePostConstraint"));
  point(model.reset_data, function("mj_resetData"));
  point(model.get_state, function("mj_getState"));
  point(model.set_state, function("mj_setState"));
  point(model.set_thread_handler, function("_mjPRIVATE_setTlsLogHandler"));
  point(model.handle, source.attr("address"));
  for (const auto& [handle, fields, warnings] :
       source.attr("data_addresses")
           .cast<std::vector<std::tuple<py::int_, py::list, py::list>>>()) {
    MujocoData& data = model.data.emplace_back();
    point(data.handle, handle);
    for (const py::handle field : fields) point(data.fields.emplace_back(), field);
    for (const py::handle counter : warnings) point(data.warnings.emplace_back(), counter);
  }
  const auto read = [&]<class T>(T& target, const char* name) {
    target = source.attr(name).cast<T>();
  };
  read(model.error_level, "error_level");
  read(model.field_sizes, "field_sizes");
  read(model.physical_parts, "physical_parts");
  read(model.other_parts, "other_parts");
  read(model.physical_start, "physical_start");
  read(model.other_start, "other_start");
  read(model.frame_skip, "frame_skip");
  read(model.timestep, "timestep");
  model.owner = hold(source);
  return model;
}

NativeTask twin_task(const std::string& id, const Spaces& spaces, Index max_steps,
                     const py::object& source) {
  const MujocoModel model = mujoco_model(source);
  return simulated_task(id, spaces, max_steps, model, mujoco_twin(id, model));
}

NativeTask users_task(const Spaces& spaces, Index max_steps, const py::object& source,
                      const py::object& compiled, Index noise_size) {
  const MujocoModel model = mujoco_model(source);
  MujocoFunctions functions{nullptr,
                            nullptr,
                            nullptr,
                            noise_size,
                            spaces.observation.size(),
                            source.attr("has_sensors").cast<bool>(),
                            failure_hook(compiled.attr("explain"))};
  point(functions.reset, compiled.attr("address")("reset"));
  point(functions.reward, compiled.attr("address")("reward"));
  point(functions.observe, compiled.attr("address")("observe"));
  return simulated_task("the model", spaces, max_steps, model, mujoco_task(functions, model));
}

}  // namespace

void bind_system(py::module_& module) {
  py::class_<SystemDefinition>(module, "SystemDefinition")
      .def(py::init(&from_functions))
      .def_static("at", &from_struct)
      .def_property_readonly("parameters", &ranges_of)
      .def_readonly("max_steps", &SystemDefinition::max_steps)
      .def("task", &task_with);
  module.def("mujoco_twin", &twin_task);
  module.def("mujoco_task", &users_task);
}

}  // namespace policysearch::bindings
