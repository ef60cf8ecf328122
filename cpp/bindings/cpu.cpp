// Says which cores this processor can run. It is a module of its own, compiled for the oldest
// processors, because merely loading the core on one that cannot would end the process.
#include <Python.h>

#include "bindings/cpu_level.hpp"

namespace {

PyModuleDef definition{
    PyModuleDef_HEAD_INIT, "_cpu", nullptr, 0, nullptr, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC
PyInit__cpu() {  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)
  PyObject* module = PyModule_Create(&definition);
  if (module == nullptr ||
      PyModule_AddStringConstant(module, "BUILT_FOR", POLICYSEARCH_LEVELS) < 0 ||
      PyModule_AddStringConstant(module, "BEST_HERE", best_instruction_set()) < 0) {
    Py_XDECREF(module);
    return nullptr;
  }
  return module;
}
