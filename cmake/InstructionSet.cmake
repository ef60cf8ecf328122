# Sets POLICYSEARCH_LEVELS, and POLICYSEARCH_FLAGS_<level> for each. The whole core is built for each
# level apart: levels that are linked together share inline symbols, and crash.
set(POLICYSEARCH_ISA "host" CACHE STRING "Instruction set: host, avx512, avx2, baseline or all")

set(known_levels baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND known_levels avx2 avx512)
  # NumPy 2 asks as much of x86-64; elsewhere the compiler's default has SIMD already.
  set(POLICYSEARCH_FLAGS_baseline -march=x86-64-v2)
  set(POLICYSEARCH_FLAGS_avx2 -march=x86-64-v3)
  set(POLICYSEARCH_FLAGS_avx512 -march=x86-64-v4 -mprefer-vector-width=512)
endif()

if(POLICYSEARCH_ISA STREQUAL "all")
  set(POLICYSEARCH_LEVELS ${known_levels})
elseif(POLICYSEARCH_ISA STREQUAL "host" AND CMAKE_CROSSCOMPILING)
  set(POLICYSEARCH_LEVELS baseline)
elseif(POLICYSEARCH_ISA STREQUAL "host")
  set(probe "${CMAKE_CURRENT_BINARY_DIR}/probe_level.cpp")
  file(WRITE "${probe}" "#include <cstdio>
#include \"${PROJECT_SOURCE_DIR}/cpp/bindings/cpu_level.hpp\"
int main() { std::fputs(best_instruction_set(), stdout); }")
  try_run(probe_status probe_built "${CMAKE_CURRENT_BINARY_DIR}" "${probe}"
          RUN_OUTPUT_VARIABLE POLICYSEARCH_LEVELS)
elseif(POLICYSEARCH_ISA IN_LIST known_levels)
  set(POLICYSEARCH_LEVELS ${POLICYSEARCH_ISA})
else()
  list(JOIN known_levels ", " choices)
  message(FATAL_ERROR "POLICYSEARCH_ISA must be host, all or one of ${choices}, "
                      "but gives '${POLICYSEARCH_ISA}'.")
endif()
message(STATUS "policysearch: building for ${POLICYSEARCH_LEVELS}")
