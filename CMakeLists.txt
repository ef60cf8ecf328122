cmake_minimum_required(VERSION 3.20...4.5)
project(policysearch VERSION 0.1.0 LANGUAGES CXX)

option(POLICYSEARCH_PYTHON "Build the Python module" ${SKBUILD})
option(POLICYSEARCH_QUICK_BUILD "Use precompiled headers and unity builds" ON)
option(POLICYSEARCH_TESTS "Build the C++ tests (needs GoogleTest)" OFF)
option(POLICYSEARCH_BENCHMARKS "Build the microbenchmarks (needs Google Benchmark)" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(cmake/InstructionSet.cmake)
find_package(Threads REQUIRED)

# The system's or Conan's copy comes first. The version is checked afterwards, because asking
# find_package for 3.4 would rule out 5.
find_package(Eigen3 CONFIG QUIET)
if(NOT Eigen3_FOUND OR Eigen3_VERSION VERSION_LESS 3.4)
  unset(Eigen3_DIR CACHE)
  find_package(Eigen3 3.4 CONFIG QUIET PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
endif()
if(NOT Eigen3_FOUND)
  message(FATAL_ERROR "Eigen 3.4 or newer was not found. Install it (libeigen3-dev on Debian), "
                      "or set Eigen3_DIR.")
endif()
message(STATUS "policysearch: Eigen ${Eigen3_VERSION} from ${Eigen3_DIR}")

# No -ffast-math: the checks for NaN must work. Nothing reads errno or traps, and without those
# the compiler can vectorise loops that take roots or choose between numbers.
function(policysearch_tune target)
  target_compile_options(${target} PRIVATE ${POLICYSEARCH_LEVEL_FLAGS} -fno-math-errno
                         -fno-trapping-math -Wall -Wextra -Wno-ignored-attributes)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${target} PRIVATE -Wno-restrict) # GCC 12 misjudges "text" + string
    if(POLICYSEARCH_QUICK_BUILD)
      # A precompiled header loses the pragmas that silence false alarms within libraries.
      target_compile_options(${target} PRIVATE -Wno-stringop-overflow -Wno-array-bounds
                             -Wno-uninitialized -Wno-maybe-uninitialized)
    endif()
  endif()
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/policysearch/*.cpp)
add_library(policysearch_core STATIC ${core_sources})
add_library(policysearch::core ALIAS policysearch_core)
target_include_directories(policysearch_core PUBLIC cpp)
target_compile_features(policysearch_core PUBLIC cxx_std_20)
target_compile_definitions(policysearch_core PRIVATE POLICYSEARCH_ISA="${POLICYSEARCH_LEVEL}")
target_link_libraries(policysearch_core PRIVATE Eigen3::Eigen PUBLIC Threads::Threads)
policysearch_tune(policysearch_core)
if(POLICYSEARCH_QUICK_BUILD)
  target_precompile_headers(policysearch_core PRIVATE cpp/policysearch/base/simd.hpp
                            cpp/policysearch/base/options.hpp cpp/policysearch/base/error.hpp
                            <chrono> <functional> <numeric>)
  # Files of rules instantiate the same templates, which is most of what they cost.
  set_target_properties(policysearch_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(folder learner tabular gradient episodic guided stages model_based)
    file(GLOB sources cpp/policysearch/${folder}/*.cpp)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endif()

if(POLICYSEARCH_PYTHON)
  find_package(Python 3.15 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)

  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  list(FILTER binding_sources EXCLUDE REGEX "/cpu\\.cpp$")
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE policysearch::core)
  target_compile_definitions(_core PRIVATE POLICYSEARCH_VERSION="${PROJECT_VERSION}")
  policysearch_tune(_core)
  # Each file would compile pybind11's machinery anew, which is most of what it costs.
  set_target_properties(_core PROPERTIES UNITY_BUILD ${POLICYSEARCH_QUICK_BUILD} UNITY_BUILD_BATCH_SIZE 6)

  Python_add_library(_cpu MODULE WITH_SOABI cpp/bindings/cpu.cpp)
  target_include_directories(_cpu PRIVATE cpp)
  target_compile_definitions(_cpu PRIVATE POLICYSEARCH_ISA="${POLICYSEARCH_LEVEL}")

  install(TARGETS _core _cpu DESTINATION policysearch)
endif()

if(POLICYSEARCH_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
if(POLICYSEARCH_BENCHMARKS)
  add_subdirectory(bench/cpp)
endif()
