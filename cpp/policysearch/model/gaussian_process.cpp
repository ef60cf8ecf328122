// Gaussian process regression (Rasmussen and Williams 2006): for each output, a prior mean of zero
// and a squared-exponential kernel with a length scale for each input.
#include <mutex>

#include "policysearch/base/doubles.hpp"
#include "policysearch/base/error.hpp"
#include "policysearch/model/posterior.hpp"

namespace policysearch {
namespace {

using simd::Doubles, simd::kDoubles, simd::load, simd::store;

constexpr Index kMaxExact = 10'000, kMaxForMoments = 2000;
// With inducing points, the hyperparameters come from this many examples, or as many as those.
constexpr Index kForHyperparameters = 1000;

class GaussianProcess final : public Regressor {
 public:
  GaussianProcess(const Dataset& data, Index most, const RegressorOptions& options,
                  ThreadPool& pool)
      : Regressor(data.thinned(std::max(most, kForHyperparameters)), marginal_likelihood, options,
                  pool),
        precisions_(0, shape().inputs),
        centres_(data) {
    std::vector<double> finest(shape().inputs);
    for (Index a = 0; a < shape().outputs; ++a) {
      const Hyperparameters own = hyperparameters(a);
      precisions_.append({own.precisions.data(), 1, shape().inputs});
      signals_.push_back(own.signal_variance);
      std::ranges::transform(finest, own.precisions, finest.begin(), std::ranges::max);
    }
    const bool sparse = data.count > most;
    if (sparse) centres_ = data.subset(choose_centres(data, finest.data(), most, pool));
    weights_.resize(shape().outputs, centres_.count);
    for (Index a = 0; a < shape().outputs; ++a) {
      Posterior posterior = sparse ? sparse_posterior(data, centres_, a, hyperparameters(a), pool)
                                   : exact_posterior(data, a, hyperparameters(a), pool);
      std::copy_n(posterior.weights.begin(), centres_.count, weights_[a]);
      roots_.push_back(std::move(posterior.root));
    }
  }

  void evaluate(const double* /*parameters*/, Points& points) const override {
    const Index count = centres_.count, lanes = points.lanes();
    const bool slopes = start_slopes(points);
    const ScratchRows values(count, lanes), whitened(count, lanes), pulls(count, lanes);
    for (Index a = 0; a < shape().outputs; ++a) {
      const Kernel kernel{centres_.inputs.view(), precisions_[a]};
      const auto write_slopes = [&](Index result, const auto& by_value) {
        for (Index i = 0; i < count; ++i) {
          for (Index lane = 0; lane < lanes; lane += kDoubles)
            store(pulls[i] + lane, by_value(i, lane) * load(values[i] + lane));
        }
        sum_kernel_slopes(kernel, pulls, points.inputs.view(),
                          {points.slopes(result, 0), shape().inputs, lanes});
      };
      fill_kernel(kernel, {0, count}, points.inputs.view(), values);
      multiply({weights_.slice({a, a + 1}), values, {}, points.means.slice({a, a + 1}), lanes});
      if (slopes) write_slopes(a, [weights = weights_[a]](Index i, Index) { return weights[i]; });
      if (!points.wants_variances) continue;

      multiply_lower(roots_[a].view(), values, whitened, lanes);
      for (Index lane = 0; lane < lanes; lane += kDoubles) {
        store(points.variances[a] + lane,
              signals_[a] * simd::max(1 - simd::column_dot(whitened, whitened, lane), Doubles(0)));
      }
      if (!slopes) continue;
      multiply_lower(roots_[a].view(), whitened, pulls, lanes, true);
      write_slopes(shape().outputs + a, [&, factor = -2 * signals_[a]](Index i, Index lane) {
        return factor * load(pulls[i] + lane);
      });
    }
  }

  std::optional<Response> moments(const Belief& input, const Tracing& tracing) const override {
    Response response = kernel_moments({.centres = centres_.inputs.view(),
                                        .precisions = precisions_.view(),
                                        .weights = weights_.view(),
                                        .count = centres_.count,
                                        .squares = squares(tracing.pool)},
                                       input, tracing);
    for (Index a = 0; a < shape().outputs; ++a)
      response.output.covariance(a, a).value += signals_[a];
    return response;
  }

 private:
  // Only moments need them, so they are made on first use.
  std::span<const Table<double>> squares(ThreadPool& pool) const {
    if (centres_.count > kMaxForMoments) {
      fail("Moment matching is limited to 2,000 points, and this GP has ", centres_.count,
           ". Fit it with inducing=2000 or fewer, or use sigma points.");
    }
    const std::scoped_lock lock(packing_);
    for (Index a = std::ssize(squares_); a < shape().outputs; ++a)
      squares_.push_back(
          pack_square(weights_[a], signals_[a], roots_[a].view(), centres_.count, pool));
    return squares_;
  }

  Table<double> precisions_;
  std::vector<double> signals_;  // σf²
  Dataset centres_;
  Table<double> weights_;
  std::vector<Table<double>> roots_;
  mutable std::mutex packing_;
  mutable std::vector<Table<double>> squares_;
};

}  // namespace

std::shared_ptr<Regressor> fit_gaussian_process(const Dataset& data,
                                                const RegressorOptions& options, ThreadPool& pool) {
  const Index most = std::min(data.count, options.inducing.value_or(data.count));
  if (most > kMaxExact) {
    fail("A GP is limited to 10,000 points, and this would have ", most,
         ". Set inducing to a few hundred, so that all examples count through those.");
  }
  const Index matrices = data.targets.rows() + std::min<Index>(data.targets.rows(), pool.threads());
  require_memory(static_cast<double>(matrices * most * most) * sizeof(double), "This GP",
                 "Set inducing to a few hundred.");
  return std::make_shared<GaussianProcess>(data, most, options, pool);
}

}  // namespace policysearch
