if(CMAKE_CROSSCOMPILING)
  set(GOOGLETEST_SOURCE /usr/src/googletest CACHE PATH "GoogleTest's source, to cross-compile")
  set(BUILD_GMOCK OFF)
  enable_language(C)
  add_subdirectory(${GOOGLETEST_SOURCE} googletest EXCLUDE_FROM_ALL)
else()
  find_package(GTest REQUIRED)
endif()
include(GoogleTest)

# These are built with the compiler's default flags and without Eigen, as an embedder's code may be.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(policysearch_tests ${sources})
target_link_libraries(policysearch_tests PRIVATE policysearch::io GTest::gtest_main)
target_compile_options(policysearch_tests PRIVATE -fno-fast-math)
gtest_discover_tests(policysearch_tests DISCOVERY_MODE PRE_TEST)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CROSSCOMPILING)  # so that clang-tidy knows how it is built
  add_executable(simulator EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/embedded/simulator.cpp)
  target_link_libraries(simulator PRIVATE policysearch::io)
endif()
