// Non-owning views: what the public headers take in place of Eigen types.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace policysearch {

using Index = std::ptrdiff_t;

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index multiple) {
  return ceil_div(value, multiple) * multiple;
}
// How much of what is left a kernel's next block takes. The last two share evenly, since a narrow
// one runs at half the rate.
constexpr Index next_block(Index left, Index most) {
  return left <= most ? left : std::min(most, (left + 1) / 2);
}

struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  // Piece number `index`, when this range is cut every `length` elements.
  Range piece(Index index, Index length) const {
    return {begin + index * length, std::min(end, begin + (index + 1) * length)};
  }
};

template <class T>
std::span<T> slice(std::span<T> values, Range range) {
  return values.subspan(range.begin, range.size());
}

// The numbers of some rows of a batch.
using Chosen = std::span<const Index>;

// A dense row-major matrix, with one sample to a row.
template <class T>
struct Rows {
  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;

  T* operator[](Index row) const { return data + row * columns; }
  Rows slice(Range range) const { return {(*this)[range.begin], range.size(), columns}; }
  std::span<T> flat() const { return {data, static_cast<std::size_t>(rows * columns)}; }
  operator Rows<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, columns};
  }
};

// Most rows are so short that calling memcpy would cost more than the copy.
template <class T>
void copy_row(const T* from, Index count, T* to) {
  if (count > 8) {
    std::copy_n(from, count, to);
    return;
  }
  for (Index i = 0; i < 8; ++i) {
    if (i < count) to[i] = from[i];
  }
}

// A callable borrowed for the length of one call. Unlike std::function, it never allocates.
template <class Signature>
class FunctionRef;

template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <std::invocable<Arguments...> Callable>
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* target, Arguments... arguments) -> Result {
          return (*static_cast<const Callable*>(target))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace policysearch
