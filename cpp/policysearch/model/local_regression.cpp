// Locally weighted Bayesian regression (Schneider 1997; Deisenroth, Neumann and Peters 2013, 3.2).
// At each query x, a linear model in φ = (standardised x, 1) with the prior N(0, σf² I) is fitted
// to the examples, weighted by bᵢ² = k(x, xᵢ)². The hyperparameters maximise the likelihood of each
// example under the others.
#include <numeric>

#include "policysearch/base/doubles.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/model/regressor.hpp"
#include "policysearch/optimize/lbfgs.hpp"

namespace policysearch {
namespace {

using simd::Doubles, simd::kDoubles, simd::load, simd::store;

constexpr Index kLeftOut = 256;  // examples, at most, that the likelihood is taken over

// Solves A x = b in each lane. `system` holds A's lower triangle row by row, and is spoiled.
void solve_in_lanes(Rows<double> system, Index size, std::initializer_list<Rows<double>> rights) {
  for (Index lane = 0; lane < system.columns; lane += kDoubles) {
    const auto at = [&](Index i, Index j) { return system[i * (i + 1) / 2 + j] + lane; };
    for (Index i = 0; i < size; ++i) {  // Cholesky, with the diagonal inverted
      for (Index j = 0; j <= i; ++j) {
        const Doubles given = load(at(i, j));
        Doubles rest = given;
        for (Index k = 0; k < j; ++k) rest = rest - load(at(i, k)) * load(at(j, k));
        store(at(i, j),
              j < i ? rest * load(at(j, j)) : 1 / simd::sqrt(simd::max(rest, 1e-14 * given)));
      }
    }
    for (const Rows<double> x : rights) {
      for (Index i = 0; i < size; ++i) {
        Doubles rest = load(x[i] + lane);
        for (Index k = 0; k < i; ++k) rest = rest - load(at(i, k)) * load(x[k] + lane);
        store(x[i] + lane, rest * load(at(i, i)));
      }
      for (Index i = size - 1; i >= 0; --i) {
        Doubles rest = load(x[i] + lane);
        for (Index k = i + 1; k < size; ++k) rest = rest - load(at(k, i)) * load(x[k] + lane);
        store(x[i] + lane, rest * load(at(i, i)));
      }
    }
  }
}

// One output's examples, laid out so that the weighted sums of all lanes are one matrix product.
class LocalFit {
 public:
  LocalFit(const Dataset& data, Index output)
      : data_(data),
        targets_(data.targets[output]),
        size_(data.inputs.rows() + 1),
        pairs_(size_ * (size_ + 1) / 2),
        features_(size_, data.inputs.columns()),
        products_(pairs_ + size_, data.count) {
    write_features(data.inputs.view(), features_.view());
    for (Index a = 0, row = 0; a <= size_; ++a) {
      const double* left = a < size_ ? features_[a] : targets_;
      for (Index b = 0; b <= std::min(a, size_ - 1); ++b)
        std::transform(left, left + data.count, features_[b], products_[row++], std::multiplies());
    }
  }

  // Fills one output of the points, and its slopes if there is room for them. Each lane may leave
  // out one example.
  void evaluate(const Hyperparameters& given, Points& points, Index output,
                Chosen left_out = {}) const {
    const Index count = data_.count, lanes = points.lanes();
    const double ridge = given.noise_variance / given.signal_variance;
    std::vector<double> doubled = given.precisions;
    for (double& precision : doubled) precision *= 2;
    const Kernel kernel{data_.inputs.view(), doubled.data()};
    const ScratchRows weights(count, lanes), sums(products_.rows(), lanes);
    const ScratchRows query(size_, lanes), leverage(size_, lanes);
    fill_kernel(kernel, {0, count}, points.inputs.view(), weights);
    for (Index lane = 0; const Index example : left_out) weights[example][lane++] = 0;
    multiply({products_.view(), weights, {}, sums, lanes});
    for (Index a = 0; a < size_; ++a) {
      for (Index lane = 0; lane < lanes; ++lane) sums[a * (a + 3) / 2][lane] += ridge;
    }
    write_features(points.inputs.view(), query);
    std::ranges::copy(query.flat(), leverage.data);
    const Rows<double> coefficients = sums.slice({pairs_, sums.rows});
    solve_in_lanes(sums, size_, {coefficients, leverage});
    for (Index lane = 0; lane < lanes; lane += kDoubles) {
      store(points.means[output] + lane, simd::column_dot(query, coefficients, lane));
      if (points.wants_variances)
        store(points.variances[output] + lane,
              given.noise_variance * simd::column_dot(query, leverage, lane));
    }
    if (!points.wants_slopes) return;

    // A result moves with the query's features, and with the weight of each example.
    const ScratchRows influence(count, lanes), pulls(count, lanes);
    const auto write_slopes = [&](Index result, Rows<const double> by_features, double factor,
                                  const auto& by_influence) {
      for (Index i = 0; i < count; ++i) {
        for (Index lane = 0; lane < lanes; lane += kDoubles) {
          store(pulls[i] + lane,
                by_influence(i, lane) * load(influence[i] + lane) * load(weights[i] + lane));
        }
      }
      const Rows<double> slopes{points.slopes(result, 0), size_ - 1, lanes};
      sum_kernel_slopes(kernel, pulls, points.inputs.view(), slopes);
      for (Index k = 0; k < slopes.rows; ++k)
        combine(slopes[k], factor / data_.spreads[k], by_features[k], lanes, slopes[k]);
    };
    multiply({Factor(features_.view()).transposed(), leverage, {}, influence, lanes});
    multiply({Factor(features_.view()).transposed(), coefficients, {}, pulls, lanes});
    write_slopes(output, coefficients, 1,
                 [&](Index i, Index lane) { return targets_[i] - load(pulls[i] + lane); });
    if (!points.wants_variances) return;
    write_slopes(
        points.means.rows() + output, leverage, 2 * given.noise_variance,
        [&](Index i, Index lane) { return -given.noise_variance * load(influence[i] + lane); });
  }

 private:
  void write_features(Rows<const double> inputs, Rows<double> features) const {
    for (Index k = 0; k < inputs.rows; ++k) {
      for (Index i = 0; i < inputs.columns; ++i)
        features[k][i] = (inputs[k][i] - data_.means[k]) / data_.spreads[k];
    }
    std::fill_n(features[inputs.rows], features.columns, 1);
  }

  const Dataset& data_;
  const double* targets_;
  Index size_;
  Index pairs_;
  Table<double> features_;
  Table<double> products_;  // φₐ φ_b for b ≤ a, and then y φ
};

double left_out_likelihood(const Dataset& data, Index output, std::span<const double> logs,
                           std::span<double> gradient, ThreadPool& pool) {
  const LocalFit fit(data, output);
  const Index count = std::min(data.count, kLeftOut);
  const auto likelihood = [&](std::span<const double> at, std::span<double> /*gradient*/) {
    const Hyperparameters given(at);
    std::vector<double> terms(count);
    pool.run_pieces(count, Dataset::kChunk, [&](Range piece) {
      poll_interrupt();
      std::vector<Index> chosen;
      for (Index i = piece.begin; i < piece.end; ++i) chosen.push_back(i * data.count / count);
      Points points{Table<double>(data.inputs.rows(), Dataset::kChunk),
                    Table<double>(1, Dataset::kChunk),
                    Table<double>(1, Dataset::kChunk),
                    Table<double>(),
                    false,
                    true};
      for (Index k = 0; k < data.inputs.rows(); ++k)
        std::ranges::transform(chosen, points.inputs[k],
                               [&](Index i) { return data.inputs[k][i]; });
      fit.evaluate(given, points, 0, chosen);
      for (Index lane = 0; lane < piece.size(); ++lane) {
        const double error = data.targets[output][chosen[lane]] - points.means[0][lane];
        const double variance = points.variances[0][lane] + given.noise_variance;
        terms[piece.begin + lane] =
            error * error / variance + std::log(2 * std::numbers::pi * variance);
      }
    });
    return -0.5 * std::accumulate(terms.begin(), terms.end(), 0.0);
  };
  return with_differences(likelihood, logs, gradient, 1e-4);
}

class LocalRegression final : public Regressor {
 public:
  LocalRegression(const Dataset& data, const RegressorOptions& options, ThreadPool& pool)
      : Regressor(data, left_out_likelihood, options, pool) {
    for (Index a = 0; a < shape().outputs; ++a) fits_.emplace_back(examples(), a);
  }

  void evaluate(const double* /*parameters*/, Points& points) const override {
    start_slopes(points);
    for (Index a = 0; a < shape().outputs; ++a) fits_[a].evaluate(hyperparameters(a), points, a);
  }

 private:
  std::vector<LocalFit> fits_;
};

}  // namespace

std::shared_ptr<Regressor> fit_local_regression(const Dataset& data,
                                                const RegressorOptions& options, ThreadPool& pool) {
  return std::make_shared<LocalRegression>(data, options, pool);
}

}  // namespace policysearch
