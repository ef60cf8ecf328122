// What a saved file means: named tensors and string metadata. The container is someone else's job.
#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "policysearch/base/buffer.hpp"

namespace policysearch {

struct Tensor {
  std::string dtype;  // as safetensors spells it: "F32", "I64", "U8"
  std::vector<Index> shape;
  Buffer<std::byte> bytes;
};

struct State {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;
};

inline constexpr int kFormatVersion = 1;

// Adds the format version and a checksum of everything else.
void seal(State& state);
// Throws unless the state was sealed in a format that this build reads and is unchanged since.
void verify(const State& state);

// Copies an object's members into a State, or back out of one. Each class lists its members once,
// in a `persist(Archive)` method, so that saving and restoring cannot drift apart.
class Archive {
 public:
  static Archive writing(State& state) { return {&state, &state, ""}; }
  static Archive reading(const State& state) { return {&state, nullptr, ""}; }

  bool is_reading() const { return target_ == nullptr; }
  Archive operator/(const std::string& name) const {
    return {source_, target_, prefix_ + name + "."};
  }

  void text(const std::string& name, std::string& value) const;
  bool has_text(const std::string& name) const {
    return source_->metadata.contains(prefix_ + name);
  }

  template <class T>
  void value(const std::string& name, T& value) const {
    exchange<T>(name, {}, false, [&](Index) { return &value; });
  }
  // A sequence whose length is known before reading.
  template <class Values>
  void fixed(const std::string& name, Values&& values) const {
    exchange<std::ranges::range_value_t<Values>>(name, {std::ssize(values)}, false,
                                                 [&](Index) { return values.data(); });
  }
  template <class Values>
  void growing(const std::string& name, Values& values) const {
    exchange<typename Values::value_type>(name, {std::ssize(values)}, true, [&](Index size) {
      values.resize(size);
      return values.data();
    });
  }
  template <class T>
  void growing(const std::string& name, Table<T>& table) const {
    exchange<T>(name, {table.rows(), table.columns()}, true, [&](Index rows) {
      table.resize(rows);
      return table[0];
    });
  }

  // For what was read to agree with itself.
  void require(bool condition, const std::string& name) const;

 private:
  Archive(const State* source, State* target, std::string prefix)
      : source_(source), target_(target), prefix_(std::move(prefix)) {}

  template <class T>
  void exchange(const std::string& name, std::vector<Index> shape, bool any_rows,
                FunctionRef<void*(Index)> storage) const {
    static_assert(!std::is_same_v<T, bool>, "only 0 and 1 are valid bytes: store a std::uint8_t");
    const char* letter = std::is_floating_point_v<T> ? "F" : (std::is_signed_v<T> ? "I" : "U");
    exchange(name, letter + std::to_string(8 * sizeof(T)), sizeof(T), std::move(shape), any_rows,
             storage);
  }
  void exchange(const std::string& name, const std::string& dtype, std::size_t item_size,
                std::vector<Index> shape, bool any_rows, FunctionRef<void*(Index)> storage) const;

  const State* source_;
  State* target_;
  std::string prefix_;
};

}  // namespace policysearch
