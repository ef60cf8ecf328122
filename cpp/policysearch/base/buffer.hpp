// Owning storage that SIMD kernels may use.
#pragma once

#include <cstring>
#include <new>
#include <vector>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/machine.hpp"
#include "policysearch/base/view.hpp"

namespace policysearch {

// The widest packet of any instruction set, in bytes and in floats.
inline constexpr std::size_t kPacketBytes = 64;
inline constexpr Index kMaxLanes = kPacketBytes / sizeof(float);

// Aligns to a packet and leaves one of zeros after the end, so that kernels need no tail loops.
template <class T>
struct PacketAllocator {
  using value_type = T;

  PacketAllocator() = default;
  template <class Other>
  PacketAllocator(const PacketAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    require_memory(static_cast<double>(count) * sizeof(T), "A buffer", "Work on less at a time.");
    const std::size_t bytes = count * sizeof(T);
    void* memory = ::operator new(bytes + kPacketBytes, std::align_val_t{kPacketBytes});
    std::memset(static_cast<std::byte*>(memory) + bytes, 0, kPacketBytes);
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t /*count*/) {
    ::operator delete(memory, std::align_val_t{kPacketBytes});
  }
  bool operator==(const PacketAllocator&) const = default;
};

template <class T>
using Buffer = std::vector<T, PacketAllocator<T>>;

// An owning row-major matrix that keeps its capacity when it shrinks.
template <class T>
class Table {
 public:
  explicit Table(Index rows = 0, Index columns = 1) : columns_(columns) { resize(rows); }

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  T* operator[](Index row) { return values_.data() + row * columns_; }
  const T* operator[](Index row) const { return values_.data() + row * columns_; }
  Rows<T> view() { return {values_.data(), rows_, columns_}; }
  Rows<const T> view() const { return {values_.data(), rows_, columns_}; }
  Rows<T> slice(Range range) { return view().slice(range); }
  Rows<const T> slice(Range range) const { return view().slice(range); }
  std::span<T> flat() { return view().flat(); }
  std::span<const T> flat() const { return view().flat(); }

  // Rows that come into use hold no particular values.
  void resize(Index rows) {
    if (rows * columns_ > std::ssize(values_)) grow(rows * columns_);
    rows_ = rows;
  }
  void resize(Index rows, Index columns) {
    columns_ = columns;
    resize(rows);
  }

  // They must be as wide, and not its own.
  void append(Rows<const T> more) {
    resize(rows_ + more.rows);
    std::ranges::copy(more.flat(), (*this)[rows_ - more.rows]);
  }

 private:
  // Touching gigabytes takes seconds, so it is done in pieces.
  [[gnu::noinline]] void grow(Index size) {
    constexpr Index kPiece = 1 << 24;
    size = std::max(size, std::ssize(values_) * 3 / 2);
    values_.reserve(size);
    while (std::ssize(values_) + kPiece < size) {
      values_.resize(values_.size() + kPiece);
      poll_interrupt();
    }
    values_.resize(size);
  }

  Buffer<T> values_;
  Index rows_ = 0;
  Index columns_;
};

template <class T>
void gather_rows(Rows<const T> source, std::span<const Index> chosen, Table<T>& target) {
  target.resize(std::ssize(chosen), source.columns);
  for (Index row = 0; row < target.rows(); ++row)
    copy_row(source[chosen[row]], source.columns, target[row]);
}

// Working memory on loan from the calling thread's own stock, so that immutable models can be
// shared between threads and hot loops allocate nothing once they are warm.
class Scratch {
 public:
  explicit Scratch(Index size);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  float* data() const { return data_; }

 private:
  struct Stock;
  Stock* stock_;
  float* data_;
};

}  // namespace policysearch
