find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(policysearch_bench ${sources})
target_link_libraries(policysearch_bench PRIVATE policysearch::core benchmark::benchmark_main)
policysearch_tune(policysearch_bench ${first_level})
