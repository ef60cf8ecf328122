// Native environments for Python to step: what `make` and `make_vec` wrap.
#include "policysearch/env/native.hpp"

#include "bindings/python.hpp"
#include "policysearch/base/error.hpp"

namespace policysearch::bindings {
namespace {

class NativeBatch {
 public:
  NativeBatch(NativeTask task, Index count, Index max_steps, bool restarts, int threads)
      : pool_(threads), restarts_(restarts) {
    task.max_steps = max_steps;
    environment_ = task.make(task, count);
  }

  py::array reset(std::uint64_t seed) {
    const Busy busy(*this);
    environment_->reset({seed, 0, size(), restarts_ ? Restart::kNextStep : Restart::kNever});
    started_ = true;
    return observations();
  }

  py::array observations() const {
    py::array observations = new_observations();
    write_observations({0, size()}, observations.mutable_data());
    return observations;
  }

  py::tuple step(const py::object& actions) {
    if (!started_)
      throw std::runtime_error("The environment has not started. Call reset before step.");
    const Busy busy(*this);
    StepData& data = environment_->data();
    read_actions(actions, data.actions.slice({0, size()}));
    py::array observations = new_observations();
    Array<double> rewards(size());
    Array<bool> terminated(size());
    Array<bool> truncated(size());
    const auto step_range = [&, seen = observations.mutable_data(), earned = rewards.mutable_data(),
                             ends = terminated.mutable_data(),
                             cuts = truncated.mutable_data()](Range range) {
      environment_->step(range);
      write_observations(range, seen);
      std::ranges::copy(slice(std::span(data.rewards), range), earned + range.begin);
      const std::span<std::uint8_t> outcomes = slice(std::span(data.outcomes), range);
      std::ranges::transform(outcomes, ends + range.begin,
                             [](std::uint8_t x) { return (x & kTerminated) != 0; });
      std::ranges::transform(outcomes, cuts + range.begin,
                             [](std::uint8_t x) { return (x & kTruncated) != 0; });
    };
    // Below this, moving the results between cores costs more than a second core gains.
    const Index piece = environment_->costly() ? 1 : 2048;
    if (size() <= piece) {
      step_range({0, size()});
    } else {
      const py::gil_scoped_release release;
      pool_.run_pieces(size(), piece, step_range);
    }
    return py::make_tuple(observations, rewards, terminated, truncated, py::dict());
  }

  py::array states() {
    const Busy busy(*this);
    Table<double> states(size(), environment_->state_size());
    for (Index index = 0; index < size(); ++index) environment_->read_state(index, states[index]);
    return to_array<double>(states.flat(), {states.rows(), states.columns()});
  }

  void set_states(const py::object& values) {
    const Array<double> states = numbers(values, "state");
    const Busy busy(*this);
    if (states.size() % size() != 0)
      fail("Give one state for each of the ", size(), " environments.");
    environment_->set_states({states.data(), size(), states.size() / size()});
    started_ = true;
  }

 private:
  // Set and tested under the GIL.
  struct Busy {
    explicit Busy(NativeBatch& batch) : flag(&batch.busy_) {
      if (std::exchange(*flag, true))
        throw std::runtime_error("Another thread is stepping this environment.");
    }
    ~Busy() { *flag = false; }
    bool* flag;
  };

  Index size() const { return environment_->size(); }
  const Spaces& spaces() const { return environment_->spaces(); }

  template <class T>
  static bool copy_if_holds(const py::object& value, Rows<double> actions) {
    if (!py::array_t<T, py::array::c_style>::check_(value)) return false;
    const auto array = py::reinterpret_borrow<py::array_t<T>>(value);
    if (array.size() != actions.rows * actions.columns) return false;
    std::transform(array.data(), array.data() + array.size(), actions.data,
                   [](T x) { return static_cast<double>(x); });
    return true;
  }

  void read_actions(const py::object& given, Rows<double> actions) const {
    if (!copy_if_holds<float>(given, actions) && !copy_if_holds<std::int64_t>(given, actions) &&
        !copy_if_holds<std::int32_t>(given, actions) &&
        !copy_if_holds<double>(numbers(given, "action"), actions)) {
      fail("step needs ", actions.columns, " action value(s) for each of ", size(),
           " environment(s), but was given ", numbers(given, "action").size(), " in all.");
    }
    spaces().action.check("action", actions);
  }

  // Gives `use` a null pointer to the type that observations are handed out in.
  auto with_observation_type(const auto& use) const {
    const Space& space = spaces().observation;
    if (space.has_categories()) return use(static_cast<std::int64_t*>(nullptr));
    return space.item_size == sizeof(float) ? use(static_cast<float*>(nullptr))
                                            : use(static_cast<double*>(nullptr));
  }

  py::array new_observations() const {
    return with_observation_type([&]<class T>(T* /*type*/) -> py::array {
      const Space& space = spaces().observation;
      if (space.has_categories() && space.size() == 1) return Array<T>(size());
      return Array<T>({size(), space.size()});
    });
  }

  void write_observations(Range range, void* target) const {
    const Rows<double> rows = environment_->data().observations.slice(range);
    with_observation_type([&]<class T>(T* /*type*/) {
      std::ranges::transform(rows.flat(), static_cast<T*>(target) + range.begin * rows.columns,
                             [](double x) { return static_cast<T>(x); });
    });
  }

  std::unique_ptr<NativeEnvironment> environment_;
  ThreadPool pool_;
  bool restarts_;
  bool started_ = false;
  bool busy_ = false;
};

}  // namespace

void bind_native(py::module_& module) {
  py::class_<NativeTask>(module, "NativeTask")
      .def_readonly("id", &NativeTask::id)
      .def_readonly("summary", &NativeTask::summary)
      .def_readonly("spaces", &NativeTask::spaces)
      .def_readonly("max_steps", &NativeTask::max_steps)
      .def("problem", &NativeTask::problem);
  module.def("native_tasks", &native_tasks, py::return_value_policy::copy);

  py::class_<NativeBatch>(module, "NativeBatch")
      .def(py::init<NativeTask, Index, Index, bool, int>())
      .def("reset", &NativeBatch::reset)
      .def("step", &NativeBatch::step)
      .def("observations", &NativeBatch::observations)
      .def_property("states", &NativeBatch::states, &NativeBatch::set_states);
}

}  // namespace policysearch::bindings
