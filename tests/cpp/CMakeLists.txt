find_package(GTest REQUIRED)
include(GoogleTest)

# These are built with the compiler's default flags and without Eigen, as an embedder's code may be.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(policysearch_tests ${sources})
target_link_libraries(policysearch_tests PRIVATE policysearch::core GTest::gtest_main)
gtest_discover_tests(policysearch_tests)
