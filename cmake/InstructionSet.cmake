# Sets POLICYSEARCH_LEVEL and POLICYSEARCH_LEVEL_FLAGS. The whole core is built for one level: levels
# that are linked together share inline symbols, and crash.
set(POLICYSEARCH_ISA "host" CACHE STRING "Instruction set: host, avx512, avx2 or baseline")

set(POLICYSEARCH_LEVEL "${POLICYSEARCH_ISA}")
if(POLICYSEARCH_ISA STREQUAL "host" AND CMAKE_CROSSCOMPILING)
  set(POLICYSEARCH_LEVEL baseline)
elseif(POLICYSEARCH_ISA STREQUAL "host")
  set(probe "${CMAKE_CURRENT_BINARY_DIR}/probe_level.cpp")
  file(WRITE "${probe}" "#include <cstdio>
#include \"${PROJECT_SOURCE_DIR}/cpp/bindings/cpu_level.hpp\"
int main() { std::fputs(best_instruction_set(), stdout); }")
  try_run(probe_status probe_built "${CMAKE_CURRENT_BINARY_DIR}" "${probe}"
          RUN_OUTPUT_VARIABLE POLICYSEARCH_LEVEL)
endif()

if(POLICYSEARCH_LEVEL STREQUAL "avx512")
  set(POLICYSEARCH_LEVEL_FLAGS -march=x86-64-v4 -mprefer-vector-width=512)
elseif(POLICYSEARCH_LEVEL STREQUAL "avx2")
  set(POLICYSEARCH_LEVEL_FLAGS -march=x86-64-v3)
elseif(POLICYSEARCH_LEVEL STREQUAL "baseline")
  # NumPy 2 asks as much of x86-64; elsewhere the compiler's default has SIMD already.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(POLICYSEARCH_LEVEL_FLAGS -march=x86-64-v2)
  endif()
else()
  message(FATAL_ERROR "POLICYSEARCH_ISA must be host, avx512, avx2 or baseline, "
                      "but gives '${POLICYSEARCH_LEVEL}'.")
endif()
message(STATUS "policysearch: building for ${POLICYSEARCH_LEVEL}")
