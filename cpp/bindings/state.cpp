// State as NumPy arrays and strings, for the safetensors library to store.
#include "policysearch/base/state.hpp"

#include "bindings/python.hpp"
#include "policysearch/base/error.hpp"

namespace policysearch::bindings {
namespace {

// "F32" is NumPy's "f4".
py::dtype numpy_type(const std::string& name) {
  return py::dtype(lower_case(name.substr(0, 1)) + std::to_string(std::stoi(name.substr(1)) / 8));
}

Tensor to_tensor(py::handle value) {
  const py::array array = py::array::ensure(value, py::array::c_style);
  if (!array) fail("A tensor must be an array.");
  const auto* bytes = static_cast<const std::byte*>(array.data());
  const auto letter = static_cast<char>(std::toupper(array.dtype().kind()));
  return {letter + std::to_string(8 * array.itemsize()),
          {array.shape(), array.shape() + array.ndim()},
          {bytes, bytes + array.nbytes()}};
}

}  // namespace

void bind_state(py::module_& module) {
  py::class_<State>(module, "State")
      .def(py::init([](const py::dict& tensors, std::map<std::string, std::string> metadata) {
        State state{{}, std::move(metadata)};
        for (const auto& [name, array] : tensors)
          state.tensors[name.cast<std::string>()] = to_tensor(array);
        return state;
      }))
      .def_readwrite("metadata", &State::metadata)
      .def_property_readonly(
          "tensors",
          [](const py::object& self) {
            py::dict views;
            for (const auto& [name, tensor] : self.cast<const State&>().tensors) {
              views[name.c_str()] =
                  py::array(numpy_type(tensor.dtype), tensor.shape, tensor.bytes.data(), self);
            }
            return views;
          })
      .def("seal", &seal)
      .def("verify", &verify);
}

}  // namespace policysearch::bindings
