#include "policysearch/model/posterior.hpp"

#include <numeric>

#include "policysearch/base/doubles.hpp"
#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/inverse_factor.hpp"
#include "policysearch/base/linear_algebra.hpp"

namespace policysearch {
namespace {

using simd::Doubles, simd::kDoubles, simd::load, simd::store;

constexpr Index kStrip = InverseFactor::kStrip;
static_assert(Dataset::kChunk % kStrip == 0);

// Factorises k(X, X) + ridge · I. The ridge grows if rounding would spoil that, as it does with
// repeated rows and no noise.
InverseFactor factorized(const Dataset& data, const double* precisions, double& ridge,
                         ThreadPool& pool) {
  InverseFactor factor(data.count);
  const auto source = [&](Range rows, Range columns, Rows<double> tile) {
    fill_kernel({data.inputs.view(), precisions}, rows, data.from(columns.begin), tile);
    for (Index i = 0; rows.begin == columns.begin && i < rows.size(); ++i) tile[i][i] += ridge;
  };
  ridge = std::clamp(ridge, 1e-13 * static_cast<double>(data.count), 1e100);
  while (!factor.factorize(source, pool)) {
    ridge *= 10;
    if (!(ridge < 1e3))
      fail<NumericalError>("The GP's hyperparameters are too extreme for these examples.");
  }
  return factor;
}

std::span<const double> targets_of(const Dataset& data, Index output) {
  return {data.targets[output], static_cast<std::size_t>(data.count)};
}

}  // namespace

// With A = k(X, X) + ρ I and α = A⁻¹ y, a change dA changes it by tr((α αᵀ / σf² - A⁻¹) dA) / 2.
double marginal_likelihood(const Dataset& data, Index output, std::span<const double> logs,
                           std::span<double> gradient, ThreadPool& pool) {
  if (!std::ranges::all_of(logs, [](double log) { return std::abs(log) < 300; })) return NAN;
  const Hyperparameters given(logs);
  const Index inputs = data.inputs.rows();
  const auto count = static_cast<double>(data.count);
  double ridge = given.noise_variance / given.signal_variance;
  const InverseFactor factor = factorized(data, given.precisions.data(), ridge, pool);
  const Buffer<double> alpha = factor.solve(targets_of(data, output));
  const double misfit =
      dot(targets_of(data, output), std::span(alpha).first(data.count)) / given.signal_variance;
  const double value = -(misfit + factor.log_determinant() +
                         count * std::log(2 * std::numbers::pi * given.signal_variance)) /
                       2;
  if (gradient.empty()) return value;

  Table<double> sums(factor.strips(), padded(inputs + 1));
  pool.run(factor.strips(), [&](Index task) {
    poll_interrupt();
    const Index strip = (task + factor.strips() / 2) % factor.strips();  // the longest first
    const Range rows = factor.columns(strip);
    const ScratchRows tile(rows.size(), kStrip), kernel(rows.size(), kStrip);
    for (Index other = 0; other <= strip; ++other) {
      const Index first = other * kStrip;
      factor.inverse_tile(strip, other, tile);
      fill_kernel({data.inputs.view(), given.precisions.data()}, rows, data.from(first), kernel);
      for (Index i = 0; i < rows.size(); ++i) {
        const double own = alpha[rows.begin + i] / given.signal_variance;
        if (other == strip) sums[strip][inputs] += own * alpha[first + i] - tile[i][i];
        for (Index j = 0; j < kStrip; j += kDoubles)
          store(tile[i] + j,
                (own * load(&alpha[first + j]) - load(tile[i] + j)) * load(kernel[i] + j));
      }
      for (Index k = 0; k < inputs; ++k) {
        std::array<Doubles, 4> totals{0, 0, 0, 0};
        for (Index i = 0; i < rows.size(); ++i) {
#pragma GCC unroll 16
          for (Index j = 0; j < kStrip; j += kDoubles) {
            const Doubles gap = load(data.inputs[k] + first + j) - data.inputs[k][rows.begin + i];
            Doubles& total = totals[j / kDoubles % 4];
            total = fma(load(tile[i] + j) * gap, gap, total);
          }
        }
        sums[strip][k] +=
            (other == strip ? 0.5 : 1) * simd::sum(totals[0] + totals[1] + totals[2] + totals[3]);
      }
    }
  });
  const std::vector<double> total = weighted_sum(sums.view(), std::vector(sums.rows(), 1.0), pool);
  for (Index k = 0; k < inputs; ++k) gradient[k] = given.precisions[k] * total[k];
  gradient[inputs + 1] = ridge * total[inputs];
  gradient[inputs] = misfit - count - gradient[inputs + 1];
  return value;
}

Posterior exact_posterior(const Dataset& data, Index output, const Hyperparameters& given,
                          ThreadPool& pool) {
  double ridge = given.noise_variance / given.signal_variance;
  const InverseFactor factor = factorized(data, given.precisions.data(), ridge, pool);
  return {factor.solve(targets_of(data, output)), factor.dense()};
}

// With W whitening the centres, vᵢ = W k(xᵢ), λᵢ = 1 - |vᵢ|² + ρ and B = I + Σ vᵢ vᵢᵀ / λᵢ, the
// weights are Wᵀ B⁻¹ Σ vᵢ yᵢ / λᵢ and rootᵀ root is Wᵀ (I - B⁻¹) W.
Posterior sparse_posterior(const Dataset& data, const Dataset& centres, Index output,
                           const Hyperparameters& given, ThreadPool& pool) {
  constexpr Index kBatch = 32 * kStrip;
  const Index size = centres.count;
  double jitter = 1e-9;
  const Table<double> whitening =
      factorized(centres, given.precisions.data(), jitter, pool).dense();
  const double ridge = std::max(given.noise_variance / given.signal_variance, 1e-9);

  // The targets are one more column, so that one scatter matrix holds both sums.
  Table<double> sums(size + 1, size + 1), rows(kBatch, size + 1);
  std::vector<double> weights(kBatch);
  for (Index first = 0; first < data.count; first += kBatch) {
    const Index count = std::min(kBatch, data.count - first);
    pool.run_pieces(count, kStrip, [&](Range piece) {
      poll_interrupt();
      const ScratchRows kernel(size, kStrip), whitened(size, kStrip);
      fill_kernel({centres.inputs.view(), given.precisions.data()}, {0, size},
                  data.from(first + piece.begin), kernel);
      multiply_lower(whitening.view(), kernel, whitened, kStrip);
      from_lanes(whitened, rows.slice(piece));
      for (Index i = piece.begin; i < piece.end; ++i) {
        const std::span<const double> v(rows[i], size);
        weights[i] = 1 / (std::max(1 - dot(v, v), 0.0) + ridge);
        rows[i][size] = data.targets[output][first + i];
      }
    });
    add_lower_scatter(1, rows.slice({0, count}), std::span(weights).first(count), sums.view(),
                      pool);
  }

  // A margin for rounding keeps I - B⁻¹ positive definite.
  double diagonal = 1 + 1e-9;
  for (Index i = 0; i < size; ++i) diagonal += 1e-14 * sums[i][i];
  Table<double> lower(size, size), inverse(size, size), reversed(size, size);
  for (Index i = 0; i < size; ++i) {
    std::copy_n(sums[i], i + 1, lower[i]);
    lower[i][i] += diagonal;
    inverse[i][i] = 1;
  }
  const auto factorize = [&](Table<double>& matrix) {
    if (!cholesky(matrix.view(), pool))
      fail<NumericalError>("The GP's hyperparameters are too extreme for inducing points.");
  };
  factorize(lower);
  const Rows<double> pulls{sums[size], 1, size};
  solve_factored(lower.view(), {pulls.data, size, 1});
  solve_factored(lower.view(), inverse.view());
  // A Cholesky factor in reverse order is the lower triangular G of Gᵀ G.
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j)
      reversed[i][j] = (i == j ? 1 : 0) - inverse[size - 1 - i][size - 1 - j];
  }
  factorize(reversed);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) lower[i][j] = j > i ? 0 : reversed[size - 1 - j][size - 1 - i];
  }
  Posterior posterior{Buffer<double>(padded(size)), Table<double>(size, padded(size))};
  multiply({pulls, whitening.view(), {}, {posterior.weights.data(), 1, padded(size)}, size});
  pool.run_pieces(size, kStrip, [&](Range piece) {
    poll_interrupt();
    multiply({lower.slice(piece),
              whitening.slice({0, piece.end}),
              {},
              posterior.root.slice(piece),
              piece.end});
  });
  return posterior;
}

std::vector<Index> choose_centres(const Dataset& data, const double* precisions, Index most,
                                  ThreadPool& pool) {
  constexpr Index kPiece = 32 * kStrip;
  const Index lanes = data.inputs.columns();
  require_memory(static_cast<double>(most) * static_cast<double>(lanes) * sizeof(double),
                 "Choosing the inducing points", "Ask for fewer.");
  Table<double> factor(most, lanes);
  std::vector<double> unexplained(lanes, 1), pivot_row(most);
  std::vector<Index> chosen;
  for (Index done = 0; done < most; ++done) {
    poll_interrupt();
    const Index pivot = std::max_element(unexplained.begin(), unexplained.begin() + data.count) -
                        unexplained.begin();
    if (unexplained[pivot] < 1e-9) break;
    chosen.push_back(pivot);
    const double scale = 1 / std::sqrt(unexplained[pivot]);
    for (Index k = 0; k < done; ++k) pivot_row[k] = -factor[k][pivot];
    pool.run_pieces(lanes, kPiece, [&](Range piece) {
      const Rows<double> row{factor[done] + piece.begin, 1, piece.size()};
      fill_kernel({data.inputs.view(), precisions}, {pivot, pivot + 1}, data.from(piece.begin),
                  row);
      multiply({{pivot_row.data(), 0, 1},
                {factor[0] + piece.begin, done, lanes},
                row,
                row,
                row.columns});
      for (Index i = 0; i < row.columns; ++i) {
        row.data[i] *= scale;
        unexplained[piece.begin + i] -= row.data[i] * row.data[i];
      }
    });
  }
  return chosen;
}

}  // namespace policysearch
