// What this process may use of the machine, container limits included.
#pragma once

#include <string_view>

namespace policysearch {

int available_cores();
double available_memory();  // bytes

// The instruction set that the core was compiled for, such as "avx512".
std::string_view instruction_set();

// Throws MemoryLimitError unless `bytes` fit. Sizes are doubles so that products cannot overflow.
void require_memory(double bytes, std::string_view what, std::string_view remedy);

}  // namespace policysearch
