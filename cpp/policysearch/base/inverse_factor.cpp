#include "policysearch/base/inverse_factor.hpp"

#include <cmath>

#include "policysearch/base/doubles.hpp"
#include "policysearch/base/interrupt.hpp"

namespace policysearch {

using namespace simd;

InverseFactor::InverseFactor(Index size) : size_(size), memory_(strips() * size, kStrip) {}

bool InverseFactor::invert_diagonal(Rows<const double> negated, Rows<double> inverse) {
  const Index size = negated.rows;
  const ScratchRows both(size, 2 * kStrip);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < kStrip; ++j) both[i][j] = -negated[i][j];
    std::fill_n(both[i] + kStrip, kStrip, 0);
    both[i][kStrip + i] = 1;
  }
  for (Index k = 0; k < size; ++k) {
    const double pivot = both[k][k];
    if (!(pivot > 0 && pivot < HUGE_VAL)) return false;
    log_determinant_ += std::log(pivot);
    // Left of this stretch, and right of it, nothing changes that is read later.
    const Index first = k / kDoubles * kDoubles;
    std::array<Doubles, kStrip / kDoubles + 1> row;
    const double scale = 1 / std::sqrt(pivot);
    for (Index at = first; Doubles& packet : row)
      packet = load(both[k] + std::exchange(at, at + kDoubles));
    for (Index i = k + 1; i < size; ++i) {
      const Doubles factor = -both[k][i] * scale * scale;
      for (Index at = first; const Doubles& packet : row) {
        store(both[i] + at, fma(factor, packet, load(both[i] + at)));
        at += kDoubles;
      }
    }
    for (Index j = 0; j < kStrip; ++j) inverse[k][j] = scale * both[k][kStrip + j];
  }
  return true;
}

bool InverseFactor::factorize(Source source, ThreadPool& pool) {
  log_determinant_ = 0;
  const ScratchRows pivots(kStrip, kStrip);
  // What is left of a tile of [K | I] once the rows above it are eliminated, negated.
  const auto remainder = [&](Index step, Index strip, Rows<double> tile) {
    const Range rows = columns(step);
    const Range above{strip < step ? strip * kStrip : 0, rows.begin};
    if (strip >= step) {
      source(rows, columns(strip), tile);
      for (double& value : tile.flat()) value = -value;
    }
    multiply({Factor(part(step, above)).transposed(), part(strip, above),
              strip >= step ? tile : Rows<double>(), tile, kStrip});
  };
  for (Index step = 0; step < strips(); ++step) {
    poll_interrupt();
    const Range rows = columns(step);
    const Rows<double> negated = pivots.slice({0, rows.size()});
    const Rows<double> inverse = part(step, rows);
    bool definite = true;
    pool.run(strips(), [&](Index task) {
      const Index strip = (step + task) % strips();  // the diagonal first, since it takes longest
      remainder(step, strip, task == 0 ? negated : part(strip, rows));
      if (task == 0) definite = invert_diagonal(negated, inverse);
    });
    if (!definite) return false;
    std::ranges::transform(inverse.flat(), negated.data, std::negate());
    pool.run(strips() - 1, [&](Index task) {
      const Rows<double> tile = part((step + task + 1) % strips(), rows);
      const ScratchRows copy(tile.rows, kStrip);
      std::ranges::copy(tile.flat(), copy.data);
      multiply_lower(negated, copy, tile, kStrip);
    });
  }
  return true;
}

Buffer<double> InverseFactor::solve(std::span<const double> right) const {
  Buffer<double> result(strips() * kStrip);
  std::ranges::copy(right, result.begin());
  Buffer<double> half(size_);
  for (Index strip = 0; strip < strips(); ++strip) {
    const Index first = strip * kStrip;
    const Rows<const double> rows = part(strip, {first, size_});
    for (Index i = 0; i < rows.rows; ++i) {
      Doubles total = 0;
      for (Index j = 0; j < kStrip; j += kDoubles)
        total = fma(load(rows[i] + j), load(&result[first + j]), total);
      half[first + i] += sum(total);
    }
  }
  for (Index strip = 0; strip < strips(); ++strip) {
    const Index first = strip * kStrip;
    multiply({{&half[first], 0, 1},
              part(strip, {first, size_}),
              {},
              {&result[first], 1, kStrip},
              kStrip});
  }
  return result;
}

void InverseFactor::inverse_tile(Index row_strip, Index column_strip, Rows<double> tile) const {
  const Range rows{row_strip * kStrip, size_};
  multiply(
      {Factor(part(row_strip, rows)).transposed(), part(column_strip, rows), {}, tile, kStrip});
}

Table<double> InverseFactor::dense() const {
  Table<double> matrix(size_, padded(size_));
  for (Index strip = 0; strip < strips(); ++strip) {
    const Range own = columns(strip);
    for (Index i = own.begin; i < size_; ++i)
      std::copy_n(part(strip, {i, i + 1}).data, own.size(), matrix[i] + own.begin);
  }
  return matrix;
}

}  // namespace policysearch
