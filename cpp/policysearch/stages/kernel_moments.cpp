// For x ~ N(m, S), each term of E f and of E fₐ f_b is a Gaussian density N(z | 0, S + P⁻¹), where
// z is linear in the offsets ν = c - m. With G = (S + P⁻¹)⁻¹, its slope by m is G z times itself,
// and by S it is (G z zᵀ G - G) / 2 times itself. So the O(n²) sums give their gradient as they go.
#include <memory>
#include <utility>

#include "policysearch/base/doubles.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/stages/kernel.hpp"

namespace policysearch {
namespace {

using simd::column_dot, simd::Doubles, simd::kDoubles, simd::load, simd::store;

constexpr double kLog2e = std::numbers::log2e;
constexpr Index kTileLanes = 32, kTileRows = 64;  // 16 KB

// G, and the factor det(S P + I)^-½. That is NaN if S is no covariance.
double invert_widened(const Belief& input, const double* precisions, Rows<double> inverse) {
  const Index size = input.size();
  for (Index i = 0; i < size; ++i) {
    std::fill_n(inverse[i], inverse.columns, 0);
    for (Index j = 0; j < size; ++j) inverse[i][j] = input.covariance(i, j).value;
    inverse[i][i] += 1 / precisions[i];
  }
  double determinant = 1;
  for (Index k = 0; k < size; ++k) {  // Gauss-Jordan, in place
    const double pivot = std::exchange(inverse[k][k], 1);
    if (!(pivot > 0)) return NAN;
    determinant *= pivot * precisions[k];
    for (Index at = 0; at < inverse.columns; at += kDoubles)
      store(inverse[k] + at, load(inverse[k] + at) * (1 / pivot));
    for (Index i = 0; i < size; ++i) {
      if (i != k)
        combine(inverse[i], -std::exchange(inverse[i][k], 0), inverse[k], size, inverse[i]);
    }
  }
  return 1 / std::sqrt(determinant);
}

double row_dot(const double* a, const double* b, Index count) {
  Doubles total = 0;
  for (Index at = 0; at < count; at += kDoubles) total = fma(load(a + at), load(b + at), total);
  return simd::sum(total);
}

// One call's work. What the way back needs lives as long as the tape's rule.
struct Expectation {
  KernelSums sums;
  Belief input;
  bool traced;
  Index size = input.size(), outputs = sums.weights.rows, lanes = padded(sums.count);
  Table<double> offsets{size, lanes};                    // ν
  Table<double> flipped{lanes, padded(size + 1)};        // νᵀ, and a column of ones
  Table<double> weights{outputs, lanes};                 // padded with zeros
  Table<double> terms{outputs, lanes};                   // E k(x, cᵢ)
  Table<double> inverses{outputs * size, padded(size)};  // G
  Table<double> firsts{outputs, 1 + size};               // E f, and the gain
  // For each ordered pair: E fₐ f_b, its slopes by m and S, and by the parameters on a's side.
  Table<double> seconds{outputs * outputs, 1 + size + size * size};
  Table<double> by_parameters{sums.learns && traced ? outputs * outputs * (size + 1) : 0, lanes};

  void prepare() {
    for (Index k = 0; k < size; ++k) {
      for (Index i = 0; i < sums.count; ++i)
        offsets[k][i] = flipped[i][k] = sums.centres[k][i] - input.mean[k].value;
    }
    for (Index i = 0; i < sums.count; ++i) flipped[i][size] = 1;
    for (Index a = 0; a < outputs; ++a) std::copy_n(sums.weights[a], sums.count, weights[a]);
  }
  Rows<double> inverse_of(Index a) { return inverses.slice({a * size, (a + 1) * size}); }

  void find_first(Index a);
  void reverse_first(Index a, const Response& response, const Tracing& tracing);
  void find_second(Index a, Index b);
  void sum_pairs(Index a, Index b, Rows<const double> left, Rows<const double> own,
                 Rows<double> totals) const;
  void differentiate_second(Index a, Index b, const double* shares, Rows<const double> inverse,
                            Rows<const double> totals, double factor);
};

void Expectation::find_first(Index a) {
  const double factor = invert_widened(input, sums.precisions[a], inverse_of(a));
  const ScratchRows pulls(size, lanes), weighted(1, lanes);
  multiply({inverse_of(a), offsets.view(), {}, pulls, lanes});
  for (Index at = 0; at < lanes; at += kDoubles) {
    const Doubles term =
        factor * simd::falling_exp2(-0.5 * kLog2e * column_dot(offsets.view(), pulls, at));
    store(terms[a] + at, term);
    store(weighted.data + at, term * load(weights[a] + at));
  }
  firsts[a][0] = row_dot(terms[a], weights[a], lanes);
  for (Index k = 0; k < size; ++k) firsts[a][1 + k] = row_dot(weighted.data, pulls[k], lanes);
}

void Expectation::reverse_first(Index a, const Response& response, const Tracing& tracing) {
  Tape& tape = *tracing.tape;
  const Rows<const double> inverse = inverse_of(a);
  const ScratchRows pulls(size, lanes), scaled(size, lanes), by_weights(1, lanes), turned(1, size);
  multiply({inverse, offsets.view(), {}, pulls, lanes});
  std::fill_n(by_weights.data, lanes, tape.adjoint(response.output.mean[a]));
  std::fill_n(turned.data, size, 0);
  for (Index k = 0; k < size; ++k) {
    const double given = tape.adjoint(response.gain(k, a));
    combine(by_weights.data, given, pulls[k], lanes, by_weights.data);
    for (Index j = 0; j < size; ++j) turned.data[j] += given * inverse[k][j];
  }
  for (Index at = 0; at < lanes; at += kDoubles) {
    const Doubles slope = load(by_weights.data + at) * load(terms[a] + at);
    store(by_weights.data + at, slope);
    for (Index k = 0; k < size; ++k)
      store(scaled[k] + at, slope * load(weights[a] + at) * load(pulls[k] + at));
  }
  const double total = row_dot(by_weights.data, weights[a], lanes);
  for (Index k = 0; k < size; ++k) {
    Doubles pull = 0;
    for (Index at = 0; at < lanes; at += kDoubles) pull += load(scaled[k] + at);
    tape.adjoint(input.mean[k]) += simd::sum(pull) - firsts[a][0] * turned.data[k];
    for (Index j = 0; j < size; ++j) {
      tape.adjoint(input.covariance(k, j)) +=
          (row_dot(scaled[k], pulls[j], lanes) - total * inverse[k][j]) / 2 -
          turned.data[k] * firsts[a][1 + j];
    }
  }
  if (!sums.learns) return;
  double* gradient = &tape.adjoint(*tracing.variables);
  for (Index i = 0; i < sums.count; ++i) {
    for (Index k = 0; k < size; ++k)
      gradient[k * sums.count + i] += weights[a][i] * terms[a][i] * turned.data[k] - scaled[k][i];
    gradient[(size + a) * sums.count + i] += by_weights.data[i];
  }
}

// With Tᵢⱼ = w_bⱼ 2^(own₀ᵢ + own₁ⱼ + leftᵢ · νⱼ), the rows of `totals` become Σⱼ Tᵢⱼ νⱼ, Σⱼ Tᵢⱼ and
// Σᵢ wₐᵢ Tᵢⱼ. A packed square takes the place of both weights.
void Expectation::sum_pairs(Index a, Index b, Rows<const double> left, Rows<const double> own,
                            Rows<double> totals) const {
  const Index count = sums.count;
  const Table<double>* square = a == b && !sums.squares.empty() ? &sums.squares[a] : nullptr;
  const ScratchRows tile(kTileRows, kTileLanes), columns(count, kDoubles);
  std::ranges::fill(totals.flat(), 0);
  std::ranges::fill(columns.flat(), 0);
  for (Index first = 0; first < lanes; first += kTileLanes) {
    const Index width = std::min(kTileLanes, lanes - first);
    for (Index top = square != nullptr ? first : 0; top < count; top += kTileRows) {
      const Rows<double> part = tile.slice({0, std::min(kTileRows, count - top)});
      multiply({{flipped[top], flipped.columns(), 1},
                {left.data + first, size, lanes},
                {},
                part,
                width});
      for (Index i = first; i < first + width; i += kDoubles) {
        const Doubles near = load(own[0] + i);
        const auto sweep = [&, far = own[1] + top, cell = part.data + i - first,
                            column = columns[top],
                            rows = part.rows](Doubles side, const auto& weight) {
          Doubles total = 0;
          for (Index j = 0; j < rows; ++j) {
            const Doubles term =
                weight(j) * simd::falling_exp2(load(cell + j * kTileLanes) + near + far[j]);
            store(cell + j * kTileLanes, term);
            store(column + j * kDoubles, fma(term, side, load(column + j * kDoubles)));
            total += term;
          }
          store(totals[size] + i, total + load(totals[size] + i));
        };
        if (square != nullptr) {
          sweep(1, [from = (*square)[i / kDoubles * count + top]](Index j) {
            return load(from + j * kDoubles);
          });
        } else {
          sweep(load(weights[a] + i),
                [from = weights[b] + top](Index j) { return Doubles(from[j]); });
        }
      }
      const Rows<double> moments{totals.data + first, size, lanes};
      if (traced) multiply({{flipped[top], 1, flipped.columns()}, part, moments, moments, width});
    }
    if (count > 500) poll_interrupt();
  }
  for (Index j = 0; traced && j < count; ++j) totals[size + 1][j] = simd::sum(load(columns[j]));
}

// Here z = α νᵢ + (1 - α) νⱼ, with the shares α = pₐ / (pₐ + p_b), and the density has a further
// factor exp(-Σ α p_b (νᵢ - νⱼ)² / 2).
void Expectation::find_second(Index a, Index b) {
  const ScratchRows small(2 + 4 * size, padded(size));
  double* both = small[0];
  double* shares = small[1];
  const Rows<double> inverse = small.slice({2, 2 + size});
  const Rows<double> forms = small.slice({2 + size, small.rows});  // for i and j, i alone, j alone
  for (Index k = 0; k < size; ++k) {
    both[k] = sums.precisions[a][k] + sums.precisions[b][k];
    shares[k] = sums.precisions[a][k] / both[k];
  }
  const double factor = invert_widened(input, both, inverse);
  for (Index k = 0; k < size; ++k) {
    for (Index j = 0; j < size; ++j) {
      const double apart = j == k ? shares[k] * sums.precisions[b][k] : 0;
      forms[k][j] = kLog2e * (apart - (1 - shares[k]) * inverse[k][j] * shares[j]);
      forms[size + k][j] = -0.5 * kLog2e * (apart + shares[k] * inverse[k][j] * shares[j]);
      forms[2 * size + k][j] =
          -0.5 * kLog2e * (apart + (1 - shares[k]) * inverse[k][j] * (1 - shares[j]));
    }
  }
  const ScratchRows mapped(3 * size, lanes), own(2, lanes), totals(size + 2, lanes);
  multiply({forms, offsets.view(), {}, mapped, lanes});
  for (Index side = 0; side < 2; ++side) {
    const Rows<double> rows = mapped.slice({(side + 1) * size, (side + 2) * size});
    for (Index at = 0; at < lanes; at += kDoubles)
      store(own[side] + at, column_dot(offsets.view(), rows, at));
  }
  sum_pairs(a, b, mapped.slice({0, size}), own, totals);

  if (by_parameters.rows() > 0) {
    // With equal precisions p, the slope by cᵢ is -Σⱼ Tᵢⱼ (p (νᵢ - νⱼ) + G (νᵢ + νⱼ) / 2) / 2.
    const Rows<double> slopes =
        by_parameters.slice(Range{0, by_parameters.rows()}.piece(a * outputs + b, size + 1));
    const Rows<double> middles = mapped.slice({0, size});
    for (Index k = 0; k < size; ++k) {
      for (Index i = 0; i < lanes; ++i) {
        const double near = totals[size][i] * offsets[k][i];
        slopes[k][i] = sums.precisions[a][k] * (near - totals[k][i]);
        middles[k][i] = (near + totals[k][i]) / 2;
      }
    }
    multiply({inverse, middles, slopes, slopes.slice({0, size}), lanes});
    for (Index k = 0; k < size; ++k) {
      for (Index i = 0; i < lanes; ++i) slopes[k][i] *= -0.5 * factor * weights[a][i];
    }
    for (Index i = 0; i < lanes; ++i) slopes[size][i] = factor * totals[size][i];
  }
  for (Index k = 0; (a != b || sums.squares.empty()) && k <= size; ++k) {
    for (Index at = 0; at < lanes; at += kDoubles)
      store(totals[k] + at, load(totals[k] + at) * load(weights[a] + at));
  }
  Doubles total = 0;
  for (Index at = 0; at < lanes; at += kDoubles) total += load(totals[size] + at);
  seconds[a * outputs + b][0] = factor * simd::sum(total);
  if (traced && a <= b) differentiate_second(a, b, shares, inverse, totals, factor);
}

void Expectation::differentiate_second(Index a, Index b, const double* shares,
                                       Rows<const double> inverse, Rows<const double> totals,
                                       double factor) {
  // Σ T z zᵀ is the symmetric part of near · νᵀ α + far · νᵀ (1 - α), and Σ T z is Σ (near - far).
  const ScratchRows sides(2 * size, lanes), products(2 * size, flipped.columns());
  for (Index k = 0; k < size; ++k) {
    for (Index at = 0; at < lanes; at += kDoubles) {
      const Doubles offset = load(offsets[k] + at);
      store(sides[k] + at, shares[k] * offset * load(totals[size] + at) +
                               2 * (1 - shares[k]) * load(totals[k] + at));
      store(sides[size + k] + at, (1 - shares[k]) * offset * load(totals[size + 1] + at));
    }
  }
  multiply({sides, flipped.view(), {}, products, size + 1});
  const ScratchRows spread(size, flipped.columns()), half(size, flipped.columns());
  std::ranges::fill(spread.flat(), 0);
  for (Index k = 0; k < size; ++k) {
    for (Index j = 0; j < size; ++j)
      spread[k][j] = products[k][j] * shares[j] + products[size + k][j] * (1 - shares[j]);
    spread[k][size] = products[k][size] - products[size + k][size];
  }
  multiply({inverse, spread, {}, half, size + 1});
  multiply({half, inverse, {}, spread, size});
  double* result = seconds[a * outputs + b];
  for (Index k = 0; k < size; ++k) {
    result[1 + k] = factor * half[k][size];
    for (Index j = 0; j < size; ++j) {
      result[1 + size + k * size + j] =
          factor * (spread[k][j] + spread[j][k]) / 4 - result[0] * inverse[k][j] / 2;
    }
  }
}

Var traced_second(const Expectation& work, Index a, Index b, const Tracing& tracing) {
  const Index size = work.size, count = work.sums.count;
  const double* slopes = work.seconds[a * work.outputs + b];
  Var second = *slopes++;
  if (!work.traced) return second;
  for (Index k = 0; k < size; ++k) {
    depend(second, work.input.mean[k], slopes[k]);
    for (Index j = 0; j <= k; ++j)
      depend(second, work.input.covariance(k, j), (j < k ? 2 : 1) * slopes[size + k * size + j]);
  }
  for (Index side = 0; work.sums.learns && side < (a == b ? 1 : 2); ++side, std::swap(a, b)) {
    for (Index k = 0; k <= size; ++k) {
      const double* row = work.by_parameters[(a * work.outputs + b) * (size + 1) + k];
      const Var* parameters = tracing.variables + (k < size ? k : size + a) * count;
      for (Index i = 0; i < count; ++i) depend(second, parameters[i], (a == b ? 2 : 1) * row[i]);
    }
  }
  return second;
}

}  // namespace

Table<double> pack_square(const double* weights, double scale, Rows<const double> root, Index count,
                          ThreadPool& pool) {
  Table<double> square(padded(count) / kDoubles * count, kDoubles);
  pool.run(ceil_div(count, kDoubles), [&](Index packet) {
    poll_interrupt();
    const Index first = packet * kDoubles;
    const Rows<double> part = square.slice({packet * count + first, (packet + 1) * count});
    multiply({{root.data + first, 1, root.columns},
              {root.data + first, root.rows, root.columns},
              {},
              part,
              kDoubles});
    for (Index j = first; j < count; ++j) {
      for (Index i = first; i < first + kDoubles; ++i) {
        double& entry = part[j - first][i - first];
        entry = i > j ? 0 : (i < j ? 2 : 1) * (weights[i] * weights[j] - scale * entry);
      }
    }
  });
  return square;
}

Response kernel_moments(const KernelSums& sums, const Belief& input, const Tracing& tracing) {
  const auto work =
      std::make_shared<Expectation>(Expectation{sums, input, tracing.tape != nullptr});
  const Index size = input.size(), outputs = work->outputs;
  work->prepare();
  // The longest tasks come first: the pairs off the diagonal, those on it, and then the means.
  std::vector<std::array<Index, 2>> pairs;
  for (Index a = 0; a < outputs; ++a) {
    for (Index b = work->by_parameters.rows() > 0 ? 0 : a; b < outputs; ++b)
      pairs.insert(a == b ? pairs.end() : pairs.begin(), {a, b});
  }
  const Index tasks = std::ssize(pairs) + outputs;
  const bool worth_sharing = sums.count * outputs > 100;
  tracing.pool.run_pieces(tasks, worth_sharing ? 1 : tasks, [&](Range piece) {
    for (Index task = piece.begin; task < piece.end; ++task) {
      task < std::ssize(pairs) ? work->find_second(pairs[task][0], pairs[task][1])
                               : work->find_first(task - std::ssize(pairs));
    }
  });

  Response response(size, outputs);
  std::vector<Var>& means = response.output.mean;
  for (Index a = 0; a < outputs; ++a) {
    means[a] = tracing.variable(work->firsts[a][0]);
    for (Index k = 0; k < size; ++k) response.gain(k, a) = tracing.variable(work->firsts[a][1 + k]);
  }
  if (work->traced) {
    tracing.tape->on_reverse([work, response, tracing] {
      for (Index a = 0; a < work->outputs; ++a) work->reverse_first(a, response, tracing);
    });
  }
  for (Index b = 0; b < outputs; ++b) {
    for (Index a = 0; a <= b; ++a) {
      response.output.covariance.set_both(
          a, b, traced_second(*work, a, b, tracing) - means[a] * means[b]);
    }
  }
  return response;
}

}  // namespace policysearch
