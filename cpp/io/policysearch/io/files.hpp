// States in safetensors files, as Python's `save` writes them and its `load` reads them.
#pragma once

#include <filesystem>

#include "policysearch/learner/learner.hpp"

namespace policysearch {

// Whatever happens, an earlier file at `path` is either whole or wholly replaced.
void save_state(const std::filesystem::path& path, State state);
// Throws std::invalid_argument, with the file's name, unless it is whole and as it was saved.
State load_state(const std::filesystem::path& path);

void save_policy(const std::filesystem::path& path, const Policy& policy);
// From a policy's file or a checkpoint.
Policy load_policy(const std::filesystem::path& path);

}  // namespace policysearch
