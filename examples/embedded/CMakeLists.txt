cmake_minimum_required(VERSION 3.21)
project(simulator LANGUAGES CXX)

# Either a checkout, given as -DPOLICYSEARCH_SOURCE=..., or an installed package.
if(POLICYSEARCH_SOURCE)
  add_subdirectory(${POLICYSEARCH_SOURCE} policysearch)
else()
  find_package(policysearch 0.1 REQUIRED COMPONENTS io)
endif()

add_executable(simulator simulator.cpp)
target_link_libraries(simulator PRIVATE policysearch::core policysearch::io)
