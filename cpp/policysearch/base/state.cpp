#include "policysearch/base/state.hpp"

#include <bit>
#include <charconv>

#include "policysearch/base/error.hpp"

namespace policysearch {
namespace {

// Every step is a bijection of the running value, so any change to a single word shows. It guards
// against damage, not against forgery.
class Checksum {
 public:
  template <class Values>
  void add(const Values& values) {
    std::span<const std::byte> bytes = std::as_bytes(std::span(values));
    mix(bytes.size());
    for (std::uint64_t word = 0; bytes.size() >= 8; bytes = bytes.subspan(8)) {
      std::memcpy(&word, bytes.data(), 8);
      mix(word);
    }
    for (const std::byte byte : bytes) mix(static_cast<std::uint64_t>(byte));
  }
  std::string text() const { return message(std::hex, value_); }

 private:
  void mix(std::uint64_t word) { value_ = std::rotl((value_ ^ word) * 0x9E3779B97F4A7C15ULL, 29); }

  std::uint64_t value_ = 1;
};

std::string checksum(const State& state) {
  Checksum sum;
  for (const auto& [name, text] : state.metadata) {
    if (name == "checksum") continue;
    sum.add(name);
    sum.add(text);
  }
  for (const auto& [name, tensor] : state.tensors) {
    sum.add(name);
    sum.add(tensor.dtype);
    sum.add(tensor.shape);
    sum.add(tensor.bytes);
  }
  return sum.text();
}

// No real count comes near this, and one that did could overflow.
bool are_counts(std::span<const std::byte> bytes) {
  constexpr Index kLargest = Index{1} << 60;
  for (Index count = 0; !bytes.empty(); bytes = bytes.subspan(sizeof count)) {
    std::memcpy(&count, bytes.data(), sizeof count);
    if (count < -kLargest || count > kLargest) return false;
  }
  return true;
}

}  // namespace

void seal(State& state) {
  state.metadata["format"] = "policysearch";
  state.metadata["format_version"] = std::to_string(kFormatVersion);
  state.metadata["checksum"] = checksum(state);
}

void verify(const State& state) {
  const auto field = [&](const std::string& name) {
    const auto found = state.metadata.find(name);
    return found == state.metadata.end() ? std::string() : found->second;
  };
  if (field("format") != "policysearch") {
    fail("it was not written by policysearch. Give a saved policy or checkpoint.");
  }
  const std::string text = field("format_version");
  int version = 0;
  std::from_chars(text.data(), text.data() + text.size(), version);
  if (version > kFormatVersion) {
    fail("it has format version ", version, ", which is newer than version ", kFormatVersion,
         " that this release reads. Upgrade policysearch.");
  }
  if (field("checksum") != checksum(state)) {
    fail(
        "its checksum does not match, so it was damaged or altered after saving. Use another "
        "copy.");
  }
}

void Archive::text(const std::string& name, std::string& value) const {
  if (is_reading()) {
    require(has_text(name), name);
    value = source_->metadata.at(prefix_ + name);
  } else {
    target_->metadata[prefix_ + name] = value;
  }
}

void Archive::require(bool condition, const std::string& name) const {
  if (!condition) fail("its entry '", prefix_, name, "' is missing or does not fit the rest.");
}

void Archive::exchange(const std::string& name, const std::string& dtype, std::size_t item_size,
                       std::vector<Index> shape, bool any_rows,
                       FunctionRef<void*(Index)> storage) const {
  const Tensor* saved = nullptr;
  if (is_reading()) {
    require(source_->tensors.contains(prefix_ + name), name);
    saved = &source_->tensors.at(prefix_ + name);
    if (any_rows && !saved->shape.empty()) shape[0] = saved->shape[0];
  }
  auto bytes = static_cast<double>(item_size);
  for (const Index extent : shape) bytes *= static_cast<double>(extent);
  const Index rows = shape.empty() ? 1 : shape[0];
  if (saved != nullptr) {
    require(saved->dtype == dtype && saved->shape == shape &&
                static_cast<double>(saved->bytes.size()) == bytes,
            name);
    require(dtype != "I64" || are_counts(saved->bytes), name);
    std::ranges::copy(saved->bytes, static_cast<std::byte*>(storage(rows)));
  } else {
    const auto* first = static_cast<const std::byte*>(storage(rows));
    target_->tensors[prefix_ + name] = {
        dtype, std::move(shape), Buffer<std::byte>(first, first + static_cast<Index>(bytes))};
  }
}

}  // namespace policysearch
