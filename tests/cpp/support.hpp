#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "policysearch/env/native.hpp"
#include "policysearch/registry.hpp"

namespace policysearch {

inline std::string checksum_of(State state) {
  seal(state);
  return state.metadata["checksum"];
}

inline std::filesystem::path scratch_file() {
  return std::filesystem::path(testing::TempDir()) / message("policysearch-", getpid()) /
         "saved.safetensors";
}

// On Pendulum, or on MountainCar if it needs discrete actions. Options that it lacks are left out.
inline std::unique_ptr<Learner> on_a_task(const Algorithm& algorithm, Options options = {},
                                          int threads = 0) {
  algorithm.with_options([&](const OptionTable& table) {
    const Options known = table.get();
    std::erase_if(options, [&](const auto& option) { return !known.contains(option.first); });
  });
  const auto make = [&](const char* task) {
    return make_learner(algorithm.name, {native_task(task).problem(), options, 0, threads});
  };
  try {
    return make("Pendulum-v1");
  } catch (const std::invalid_argument&) {
    return make("MountainCar-v0");
  }
}

}  // namespace policysearch
