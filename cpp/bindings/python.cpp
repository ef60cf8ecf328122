#include "bindings/python.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/machine.hpp"
#include "policysearch/function/bfloat16.hpp"

namespace policysearch::bindings {
namespace {

unsigned long main_thread = 0;

void check_signals() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

bool is_whole(py::handle value) {
  return PyIndex_Check(value.ptr()) != 0 && !py::isinstance<py::array>(value);
}

// Saturates, so that a huge number fails the option's own range check.
Index to_whole(py::handle value) { return PyNumber_AsSsize_t(value.ptr(), nullptr); }

}  // namespace

Array<double> numbers(py::handle value, std::string_view name) {
  auto array = Array<double>::ensure(value);
  if (!array || value.is_none()) {
    fail("The ", name, " must be a number or a regular array of numbers, but is a ",
         Py_TYPE(value.ptr())->tp_name, " that is not.");
  }
  return array;
}

std::string shape_text(std::span<const Index> shape) {
  return "(" + join(shape) + (shape.size() == 1 ? ",)" : ")");
}

Array<double> checked_array(Index rows, Index columns, std::string_view what,
                            std::string_view remedy) {
  require_memory(static_cast<double>(rows) * static_cast<double>(columns) * sizeof(double), what,
                 remedy);
  return Array<double>({rows, columns});
}

Rows<const double> rows_of(const Array<double>& array) {
  Rows<const double> rows{array.data(), 1, 1};
  for (Index axis = 0; axis < array.ndim(); ++axis)
    rows.rows *= std::exchange(rows.columns, array.shape(axis));
  return rows;
}

py::array columns_of(Rows<const double> rows, Range columns) {
  Array<double> array({rows.rows, columns.size()});
  double* target = array.mutable_data();
  for (Index row = 0; row < rows.rows; ++row)
    copy_row(rows[row] + columns.begin, columns.size(), target + row * columns.size());
  return array;
}

void without_gil(FunctionRef<void()> work) {
  std::optional<InterruptCheck> interrupt;
  if (PyThread_get_thread_ident() == main_thread) interrupt.emplace(check_signals);
  // Not a guard object: at exit, Python ends daemon threads inside PyEval_RestoreThread, by an
  // unwinding that a destructor would turn into an abort.
  PyThreadState* thread = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    PyEval_RestoreThread(thread);
    throw;
  }
  PyEval_RestoreThread(thread);
}

ThreadPool& shared_pool() {
  static auto* pool = new ThreadPool();  // never destroyed: a daemon thread may outlive statics
  return *pool;
}

std::shared_ptr<py::object> hold(py::object object) {
  return {new py::object(std::move(object)), [](const py::object* held) {
            const py::gil_scoped_acquire gil;
            delete held;
          }};
}

OptionValue to_option(const std::string& name, py::handle value) {
  const py::module_ numpy = py::module_::import("numpy");
  if (value.is_none()) return std::monostate();
  if (py::isinstance<py::array>(value) && value.cast<py::array>().ndim() == 0)
    return to_option(name, value.attr("item")());
  if (py::isinstance<py::bool_>(value) || py::isinstance(value, numpy.attr("bool_"))) {
    return value.cast<bool>();
  }
  if (py::isinstance<py::str>(value)) return value.cast<std::string>();
  if (is_whole(value)) return to_whole(value);
  if (py::isinstance<py::float_>(value) || py::isinstance(value, numpy.attr("floating"))) {
    return value.cast<double>();
  }
  if (py::isinstance<py::sequence>(value)) {
    const py::list items(py::reinterpret_borrow<py::object>(value));
    Sizes sizes;
    for (const py::handle item : items) {
      if (is_whole(item)) sizes.push_back(to_whole(item));
    }
    if (sizes.size() == items.size()) return sizes;
  }
  fail<OptionError>(name, " cannot be ", py::repr(value).cast<std::string>(),
                    ". An option is a number, a name, true or false, or a list of whole numbers.");
}

Options to_options(const py::dict& values) {
  Options options;
  for (const auto& [key, value] : values) {
    const auto name = key.cast<std::string>();
    options[name] = to_option(name, value);
  }
  return options;
}

py::object from_option(const OptionValue& value) {
  const auto* sizes = std::get_if<Sizes>(&value);
  return sizes != nullptr ? py::tuple(py::cast(*sizes)) : py::cast(value);
}

}  // namespace policysearch::bindings

PYBIND11_MODULE(_core, module) {
  using namespace policysearch;
  using namespace policysearch::bindings;

  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  // Python itself raises TypeError for an unknown keyword and ValueError for a bad value.
  py::register_exception<OptionError>(
      module, "OptionError",
      py::make_tuple(py::handle(PyExc_ValueError), py::handle(PyExc_TypeError)));
  py::register_exception<NumericalError>(module, "NumericalError", PyExc_RuntimeError);
  py::register_exception<MemoryLimitError>(
      module, "MemoryLimitError",
      py::make_tuple(py::handle(PyExc_MemoryError), py::handle(PyExc_ValueError)));

  module.attr("__version__") = POLICYSEARCH_VERSION;
  module.def("available_cores", &available_cores);
  module.def("available_memory", &available_memory);
  module.def("instruction_set", &instruction_set);
  module.def("has_bfloat16", &has_bfloat16);
  module.def("require_memory", &require_memory);

  bind_state(module);
  bind_codec(module);
  bind_problem(module);
  bind_native(module);
  bind_system(module);
  bind_workers(module);
  bind_policy(module);
  bind_estimate(module);
  bind_experience(module);
  bind_learner(module);
  bind_primitive(module);
  bind_tabular(module);
  bind_models(module);
  bind_control(module);
  bind_regression(module);
}
