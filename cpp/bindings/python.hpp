// What every binding needs: arrays in and out, and letting go of the interpreter.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>

#include "policysearch/base/options.hpp"
#include "policysearch/base/thread_pool.hpp"

namespace policysearch::bindings {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast |
                                 py::detail::npy_api::NPY_ARRAY_ALIGNED_>;

// Converts anything array-like, or says that `name` is not.
Array<double> numbers(py::handle value, std::string_view name);
std::string shape_text(std::span<const Index> shape);

template <class T>
std::span<const T> flat(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
py::array to_array(std::span<const T> values, const std::vector<Index>& shape) {
  Array<T> array(shape);
  std::ranges::copy(values, array.mutable_data());
  return array;
}

// The last axis is the columns, and all the others are the rows.
Rows<const double> rows_of(const Array<double>& array);
py::array columns_of(Rows<const double> rows, Range columns);

// A new array whose size the caller chose, and so might not fit.
Array<double> checked_array(Index rows, Index columns, std::string_view what,
                            std::string_view remedy);

// Runs `work` without the GIL, and lets Ctrl-C stop it.
void without_gil(FunctionRef<void()> work);

// For calls that belong to no agent.
ThreadPool& shared_pool();

// A reference that may be copied and dropped without the GIL.
std::shared_ptr<py::object> hold(py::object object);

OptionValue to_option(const std::string& name, py::handle value);
Options to_options(const py::dict& values);
py::object from_option(const OptionValue& value);

void bind_state(py::module_& module);
void bind_codec(py::module_& module);
void bind_problem(py::module_& module);
void bind_native(py::module_& module);
void bind_system(py::module_& module);
void bind_workers(py::module_& module);
void bind_policy(py::module_& module);
void bind_estimate(py::module_& module);
void bind_experience(py::module_& module);
void bind_learner(py::module_& module);
void bind_primitive(py::module_& module);
void bind_tabular(py::module_& module);
void bind_models(py::module_& module);
void bind_control(py::module_& module);
void bind_regression(py::module_& module);

}  // namespace policysearch::bindings
