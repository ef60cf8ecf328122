// Python environments as the core's Environment.
#include "bindings/codec.hpp"
#include "policysearch/base/error.hpp"
#include "policysearch/env/dynamics.hpp"
#include "policysearch/env/environment.hpp"

namespace policysearch::bindings {
namespace {

// The Python side of a problem: see Source in _environments.py.
struct Source {
  std::shared_ptr<py::object> object;
  const Codec* observations;  // owned by `object`
  const Codec* actions;
  Index max_steps;

  Spaces spaces() const { return {observations->space(), actions->space()}; }
};

py::tuple expect_tuple(const py::object& result, std::size_t size, std::string_view contents) {
  if (!py::isinstance<py::sequence>(result) || py::isinstance<py::array>(result) ||
      py::len(result) != size) {
    fail("The environment's ", contents, ", as in Gymnasium, but it returned ",
         py::repr(result).cast<std::string>().substr(0, 200), ".");
  }
  return result;
}

bool truth(py::handle flag) {
  const int value = PyObject_IsTrue(flag.ptr());
  if (value < 0) throw py::error_already_set();
  return value != 0;
}

double to_reward(py::handle value) {
  if (PyFloat_Check(value.ptr())) return PyFloat_AS_DOUBLE(value.ptr());
  const Array<double> array = numbers(value, "environment's reward");
  if (array.size() != 1)
    fail("The environment's reward must be one number, but is ", array.size(), ".");
  return *array.data();
}

// A list of gymnasium.Env, called from here because a loop in Python would cost as much as they do.
class EnvironmentList final : public SerialEnvironment {
 public:
  EnvironmentList(const Source& source, Index count)
      : SerialEnvironment(source.spaces(), count, source.max_steps), source_(source) {
    const py::gil_scoped_acquire gil;
    py::list methods;
    for (const py::handle environment : source.object->attr("make")(count)) {
      methods.append(environment.attr("step"));
      methods.append(environment.attr("reset"));
    }
    methods_ = hold(methods);
  }

  void reset(const Start& start) override {
    const py::gil_scoped_acquire gil;
    SerialEnvironment::reset(start);
  }

  void step(Range environments) override {
    const py::gil_scoped_acquire gil;
    SerialEnvironment::step(environments);
  }

 private:
  py::handle method(Index at) const { return PyList_GET_ITEM(methods_->ptr(), at); }

  void reset_one(Index index, std::optional<std::uint32_t> seed, double* observation) override {
    const py::handle reset = method(2 * index + 1);
    const py::tuple result = expect_tuple(seed ? reset(py::arg("seed") = *seed) : reset(), 2,
                                          "reset must return (observation, info)");
    source_.observations->read_one(result[0], "environment's observation", observation);
  }

  Result step_one(Index index, const double* action, double* observation) override {
    const py::object given = source_.actions->write({action, 1, spaces().action.size()}, false);
    const auto returned = py::reinterpret_steal<py::object>(
        PyObject_CallOneArg(method(2 * index).ptr(), given.ptr()));
    if (!returned) throw py::error_already_set();
    const py::tuple result = expect_tuple(
        returned, 5, "step must return (observation, reward, terminated, truncated, info)");
    source_.observations->read_one(result[0], "environment's observation", observation);
    return {to_reward(result[1]), truth(result[2]), truth(result[3])};
  }

  Source source_;
  std::shared_ptr<py::object> methods_;
};

// A gymnasium.vector.VectorEnv, through VectorStepper in _vector.py.
class VectorEnvironment final : public Environment {
 public:
  VectorEnvironment(const Source& source, Index count)
      : Environment(source.spaces(), count, source.max_steps), source_(source) {
    const py::gil_scoped_acquire gil;
    stepper_ = hold(source.object->attr("make_stepper")());
  }

  void reset(const Start& start) override {
    const py::gil_scoped_acquire gil;
    take(stepper_->attr("reset")(scenario_seed(start.seed, start.first_scenario),
                                 start.same_scenario),
         data().observations.slice({0, size()}).flat());
    restarts_ = start.restart != Restart::kNever;
    ignored_.assign(size(), true);
    std::fill_n(ignored_.begin(), start.count, false);
  }

  void step(Range all) override {
    const py::gil_scoped_acquire gil;
    StepData& step = data();
    const py::tuple result =
        stepper_->attr("step")(source_.actions->write(step.actions.slice(all), true));
    take(result[0], step.observations.slice(all).flat());
    take(result[1], step.next_observations.slice(all).flat());
    take(result[2], slice(std::span(step.rewards), all));
    take(result[3], slice(std::span(step.outcomes), all));
    // It cannot leave some of its environments alone, so their further steps are ignored.
    for (Index index = 0; index < size(); ++index) {
      if (ignored_[index]) step.outcomes[index] = kIdle;
      if (!restarts_ && step.outcomes[index] != kRunning) ignored_[index] = true;
    }
  }

 private:
  template <class T>
  static void take(const py::object& values, std::span<T> target) {
    const Array<T> array(values);
    if (array.size() != std::ssize(target)) {
      fail("The vector environment returned ", array.size(),
           " numbers where its num_envs and spaces call for ", target.size(), ".");
    }
    std::ranges::copy(flat(array), target.begin());
  }

  Source source_;
  std::shared_ptr<py::object> stepper_;
  bool restarts_ = false;
  std::vector<bool> ignored_;
};

template <class Kind>
Problem python_problem(const py::object& object, std::optional<Index> count, Index max_steps) {
  const Source source{hold(object), object.attr("observations").cast<const Codec*>(),
                      object.attr("actions").cast<const Codec*>(), max_steps};
  return {source.spaces(), [source](Index size) { return std::make_unique<Kind>(source, size); },
          count, max_steps};
}

}  // namespace

void bind_problem(py::module_& module) {
  py::class_<Problem>(module, "Problem")
      .def(py::init<>())
      .def(py::init<const Problem&>())
      .def(
          py::init([](Spaces spaces) { return Problem{std::move(spaces), nullptr, std::nullopt}; }))
      .def_static("serial", &python_problem<EnvironmentList>)
      .def_static("vector", &python_problem<VectorEnvironment>)
      .def_property_readonly("has_environment",
                             [](const Problem& problem) { return problem.make != nullptr; })
      .def_readonly("spaces", &Problem::spaces)
      .def_readonly("physics", &Problem::physics)
      .def_readwrite("dynamics", &Problem::dynamics)
      .def_readwrite("cost", &Problem::cost)
      .def_readwrite("reward", &Problem::reward)
      .def_readonly("fixed_count", &Problem::fixed_count);
}

}  // namespace policysearch::bindings
