#include "policysearch/io/files.hpp"

#include <bit>
#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <system_error>

#include "policysearch/base/error.hpp"

#ifndef _WIN32
#include <unistd.h>
#endif

namespace policysearch {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Size = std::uint64_t;

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

constexpr const char* kMetadata = "__metadata__";
constexpr const char* kDamaged = "it is cut off, damaged or not a safetensors file";

bool write_file(const fs::path& path, const State& state) {
  Json header{{kMetadata, state.metadata}};
  Size end = 0;
  for (const auto& [name, tensor] : state.tensors) {
    const Size begin = std::exchange(end, end + tensor.bytes.size());
    header[name] = {
        {"dtype", tensor.dtype}, {"shape", tensor.shape}, {"data_offsets", {begin, end}}};
  }
  std::string text = header.dump();
  text.resize(round_up(std::ssize(text), sizeof(Size)), ' ');
  const Size length = text.size();

  std::FILE* file = std::fopen(path.string().c_str(), "wbx");
  if (file == nullptr) return false;
  const auto put = [&](const void* bytes, Size count) {
    return count == 0 || std::fwrite(bytes, 1, count, file) == count;
  };
  bool whole = put(&length, sizeof length) && put(text.data(), length);
  for (const auto& [name, tensor] : state.tensors)
    whole = whole && put(tensor.bytes.data(), tensor.bytes.size());
  whole = whole && std::fflush(file) == 0;
#ifndef _WIN32
  whole = whole && fsync(fileno(file)) == 0;
#endif
  return std::fclose(file) == 0 && whole;
}

// The header is not to be trusted, so no size in it may exceed what the file holds.
State read_file(const fs::path& path) {
  constexpr Size kLongestHeader = 100'000'000;  // as in safetensors' own reader
  const Size size = fs::file_size(path);
  require_memory(static_cast<double>(size), "Reading it", "Load it on a larger machine.");
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("it cannot be opened. Check its permissions.");
  const auto take = [&](Size from, void* bytes, Size count) {
    file.seekg(static_cast<std::streamoff>(from));
    if (!file.read(static_cast<char*>(bytes), static_cast<std::streamsize>(count)))
      fail(kDamaged, ". Use another copy.");
  };
  Size length = 0;
  take(0, &length, sizeof length);
  if (length > std::min(kLongestHeader, size - sizeof length))
    fail(kDamaged, ". Use another copy.");
  std::string text(length, ' ');
  take(sizeof length, text.data(), length);
  const Json header = Json::parse(text, [](int depth, Json::parse_event_t, Json& part) {
    if (depth > 3 || part.is_number_float()) fail(kDamaged, ". Use another copy.");
    return true;
  });

  State state;
  const Size first = sizeof length + length;
  Size left = size - first;
  for (const auto& [name, entry] : header.get_ref<const Json::object_t&>()) {
    if (name == kMetadata) {
      entry.get_to(state.metadata);
      continue;
    }
    const auto [begin, end] = entry.at("data_offsets").get<std::pair<Size, Size>>();
    if (begin > end || end > size - first || end - begin > left)
      fail(kDamaged, ". Use another copy.");
    left -= end - begin;
    Tensor& tensor = state.tensors[name];
    entry.at("dtype").get_to(tensor.dtype);
    entry.at("shape").get_to(tensor.shape);
    tensor.bytes.resize(end - begin);
    take(first + begin, tensor.bytes.data(), end - begin);
  }
  return state;
}

auto blaming(const fs::path& path, const auto& read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    fail("Cannot load ", path.string(), ": ", kDamaged, " (", error.what(), "). Use another copy.");
  } catch (const fs::filesystem_error& error) {
    fail("Cannot load ", path.string(), ": ", error.code().message(), ".");
  } catch (const std::invalid_argument& error) {
    fail("Cannot load ", path.string(), ": ", error.what());
  }
}

}  // namespace

void save_state(const fs::path& path, State state) {
  seal(state);
  const fs::path target = fs::weakly_canonical(fs::absolute(path));  // through a link, not over it
  if (fs::exists(target) && !fs::is_regular_file(target))
    fail("Cannot write ", path.string(), ", which is not a plain file. Give another path.");
  fs::create_directories(target.parent_path());
  const fs::path partial = target.parent_path() / message(".", std::random_device()(), ".partial");
  if (!write_file(partial, state)) {
    const std::error_code cause(errno, std::generic_category());
    std::remove(partial.string().c_str());
    throw fs::filesystem_error("Cannot write", path, cause);
  }
  if (fs::exists(target)) fs::permissions(partial, fs::status(target).permissions());
  fs::rename(partial, target);
}

State load_state(const fs::path& path) {
  return blaming(path, [&] {
    State state = read_file(path);
    verify(state);
    return state;
  });
}

void save_policy(const fs::path& path, const Policy& policy) {
  save_state(path, policy_state(policy));
}

Policy load_policy(const fs::path& path) {
  const State state = load_state(path);
  return blaming(path, [&] { return policy_from(state); });
}

}  // namespace policysearch
