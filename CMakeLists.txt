cmake_minimum_required(VERSION 3.21...4.5)
project(policysearch VERSION 0.1.0 LANGUAGES CXX)

option(POLICYSEARCH_PYTHON "Build the Python module" ${SKBUILD})
option(POLICYSEARCH_QUICK_BUILD "Use precompiled headers and unity builds" ON)
option(POLICYSEARCH_TESTS "Build the C++ tests (needs GoogleTest)" OFF)
option(POLICYSEARCH_BENCHMARKS "Build the microbenchmarks (needs Google Benchmark)" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND PROJECT_IS_TOP_LEVEL)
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

# No -ffast-math, even if a parent project has it: the checks for NaN must work. Nothing reads errno
# or traps, and without those the compiler can vectorise loops that take roots or choose between
# numbers. Unoptimised, the kernels would be too slow to use.
function(policysearch_tune target level)
  target_compile_options(${target} PRIVATE ${POLICYSEARCH_FLAGS_${level}} -fno-fast-math
                         -fno-math-errno -fno-trapping-math -Wall -Wextra -Wno-ignored-attributes)
  if(NOT PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE -O3)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${target} PRIVATE -Wno-restrict) # GCC 12 misjudges "text" + string
    target_compile_options(${target} PRIVATE -Wno-psabi)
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
# Files of one folder instantiate the same templates, which is most of what they cost.
foreach(folder policy experience estimate learner tabular gradient episodic guided stages model_based)
  file(GLOB sources cpp/policysearch/${folder}/*.cpp)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()

function(policysearch_add_core target level)
  add_library(${target} STATIC ${core_sources})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp>)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Under its own name, Eigen would share inline functions with a program's copy of it, whose
  # version and alignment may differ.
  target_compile_definitions(${target} PRIVATE POLICYSEARCH_ISA="${level}" Eigen=PolicysearchEigen)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> PUBLIC Threads::Threads)
  policysearch_tune(${target} ${level})
  if(POLICYSEARCH_QUICK_BUILD)
    target_precompile_headers(${target} PRIVATE cpp/policysearch/base/simd.hpp
                              cpp/policysearch/base/options.hpp cpp/policysearch/base/error.hpp
                              <chrono> <functional> <numeric>)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  endif()
endfunction()

# A program in C++ gets one level: the lowest, if there are several.
list(GET POLICYSEARCH_LEVELS 0 first_level)
policysearch_add_core(policysearch_core ${first_level})
add_library(policysearch::core ALIAS policysearch_core)
set_target_properties(policysearch_core PROPERTIES EXPORT_NAME core)

find_package(nlohmann_json 3.9 CONFIG QUIET)
if(nlohmann_json_FOUND AND NOT SKBUILD)
  add_library(policysearch_io STATIC cpp/io/policysearch/io/files.cpp)
  add_library(policysearch::io ALIAS policysearch_io)
  target_include_directories(policysearch_io PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/io>)
  target_link_libraries(policysearch_io PUBLIC policysearch::core
                        PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
  policysearch_tune(policysearch_io ${first_level})
  set_target_properties(policysearch_io PROPERTIES EXPORT_NAME io)
endif()

if(POLICYSEARCH_PYTHON)
  find_package(Python 3.15 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)

  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  list(FILTER binding_sources EXCLUDE REGEX "/cpu\\.cpp$")
  # Every level's module is _core, in a folder of its own. See _cpu_check.py.
  foreach(level IN LISTS POLICYSEARCH_LEVELS)
    set(core policysearch_core)
    if(NOT level STREQUAL first_level)
      set(core policysearch_core_${level})
      policysearch_add_core(${core} ${level})
    endif()
    pybind11_add_module(_core_${level} NO_EXTRAS ${binding_sources})
    target_link_libraries(_core_${level} PRIVATE ${core})
    target_compile_definitions(_core_${level} PRIVATE POLICYSEARCH_VERSION="${PROJECT_VERSION}")
    policysearch_tune(_core_${level} ${level})
    # Each file would compile pybind11's machinery anew, which is most of what it costs.
    set_target_properties(_core_${level} PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${level}
                          ARCHIVE_OUTPUT_DIRECTORY ${level} UNITY_BUILD ${POLICYSEARCH_QUICK_BUILD}
                          UNITY_BUILD_BATCH_SIZE 8)
    install(TARGETS _core_${level} LIBRARY DESTINATION policysearch/_levels/${level})
  endforeach()

  Python_add_library(_cpu MODULE WITH_SOABI cpp/bindings/cpu.cpp)
  target_include_directories(_cpu PRIVATE cpp)
  list(JOIN POLICYSEARCH_LEVELS "," built_for)
  target_compile_definitions(_cpu PRIVATE POLICYSEARCH_LEVELS="${built_for}")
  install(TARGETS _cpu LIBRARY DESTINATION policysearch)
  install(FILES cpp/policysearch/env/system.h DESTINATION policysearch/include/policysearch/env)
elseif(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()

if(POLICYSEARCH_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
if(POLICYSEARCH_BENCHMARKS)
  add_subdirectory(bench/cpp)
endif()
