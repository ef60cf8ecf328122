#include "policysearch/model/regressor.hpp"

#include <numeric>

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/base/statistics.hpp"
#include "policysearch/optimize/lbfgs.hpp"

namespace policysearch {
namespace {

Table<double> in_columns(Rows<const double> rows) {
  Table<double> columns(rows.columns, round_up(rows.rows, Dataset::kChunk));
  for (Index i = 0; i < rows.rows; ++i) {
    for (Index k = 0; k < rows.columns; ++k) columns[k][i] = rows[i][k];
  }
  return columns;
}

}  // namespace

Dataset::Dataset(Rows<const double> input_rows, Rows<const double> target_rows)
    : count(input_rows.rows) {
  if (count != target_rows.rows || input_rows.flat().empty() || target_rows.flat().empty()) {
    fail(
        "The inputs and the targets need a row for each example, and at least one, but have shapes "
        "(",
        count, ", ", input_rows.columns, ") and (", target_rows.rows, ", ", target_rows.columns,
        ").");
  }
  require_moderate(input_rows, "inputs");
  require_moderate(target_rows, "targets");
  inputs = in_columns(input_rows);
  targets = in_columns(target_rows);
  const Moments moments(input_rows);
  for (Index k = 0; k < inputs.rows(); ++k) {
    means.push_back(moments.mean(k));
    spreads.push_back(moments.spread(k) > 1e-100 ? moments.spread(k) : 1);
  }
}

Dataset Dataset::subset(Chosen chosen) const {
  Dataset part = *this;
  part.count = std::ssize(chosen);
  for (const auto table : {&Dataset::inputs, &Dataset::targets}) {
    const Table<double>& all = this->*table;
    Table<double> some(all.rows(), round_up(part.count, kChunk));
    for (Index k = 0; k < all.rows(); ++k)
      std::ranges::transform(chosen, some[k], [&](Index i) { return all[k][i]; });
    part.*table = std::move(some);
  }
  return part;
}

Dataset Dataset::thinned(Index most) const {
  std::vector<Index> chosen(std::min(most, count));
  for (Index i = 0; i < std::ssize(chosen); ++i) chosen[i] = i * count / std::ssize(chosen);
  return subset(chosen);
}

Hyperparameters::Hyperparameters(std::span<const double> logs)
    : signal_variance(std::exp(2 * logs.rbegin()[1])), noise_variance(std::exp(2 * logs.back())) {
  for (const double log : logs.first(logs.size() - 2)) precisions.push_back(std::exp(-2 * log));
}

Regressor::Regressor(Dataset examples, Likelihood likelihood, const RegressorOptions& options,
                     ThreadPool& pool)
    : Stage({examples.inputs.rows(), examples.targets.rows()}),
      examples_(std::move(examples)),
      likelihood_(likelihood),
      logs_(shape().outputs, shape().inputs + 2) {
  pool.run(shape().outputs, [&](Index output) { settle(output, options, pool); });
  for (Index output = 0; output < shape().outputs; ++output)
    noise_variances_.push_back(hyperparameters(output).noise_variance);
}

void Regressor::settle(Index output, const RegressorOptions& options, ThreadPool& pool) {
  const Index signal = shape().inputs, noise = signal + 1;
  const auto count = static_cast<double>(examples_.count);
  const std::span<const double> targets = examples_.targets.slice({output, output + 1}).flat();
  const double size = std::sqrt(dot(targets, targets) / count);
  std::vector<double> usual = examples_.spreads;
  usual.push_back(size > 1e-100 ? size : 1e-10);
  usual.push_back(usual.back() / 10);
  const std::span<double> logs = logs_.slice({output, output + 1}).flat();
  for (Index k = 0; k <= noise; ++k) {
    usual[k] = std::log(usual[k]);
    const bool given = options.logs.rows > 0 && !std::isnan(options.logs[output][k]);
    logs[k] = given ? options.logs[output][k] : usual[k];
  }
  if (!options.optimize) return;

  // Past a factor of 1,000 from the data's own scales, or between signal and noise, the fit would
  // gain little and lose its digits.
  const double reach = std::log(1000.0);
  const auto origin = [&](std::span<const double> at, Index k) {
    return k == noise ? at[signal] : usual[k];
  };
  const auto excess = [&](std::span<const double> at, Index k) {
    return at[k] - std::clamp(at[k], origin(at, k) - reach, origin(at, k) + reach);
  };
  const auto penalized = [&](std::span<const double> at, std::span<double> gradient) {
    double value = likelihood_(examples_, output, at, gradient, pool);
    for (Index k = 0; k <= noise; ++k) {
      const double pull = 20 * count * excess(at, k);
      value -= pull * excess(at, k) / 2;
      gradient[k] -= pull;
      if (k == noise) gradient[signal] += pull;
    }
    return value;
  };
  for (Index k = 0; k <= noise; ++k) logs[k] -= excess(logs, k);
  std::ranges::copy(maximize_by_lbfgs(penalized, logs, 150, 1e-5 * count).point, logs.begin());
}

double Regressor::log_likelihood(Rows<double> gradient, ThreadPool& pool) const {
  std::vector<double> values(shape().outputs);
  pool.run(shape().outputs, [&](Index output) {
    const Range row{output, output + 1};
    values[output] = likelihood_(examples_, output, logs_.slice(row).flat(),
                                 gradient.slice(gradient.rows > 0 ? row : Range()).flat(), pool);
  });
  return std::accumulate(values.begin(), values.end(), 0.0);
}

void Regressor::predict(Rows<const double> inputs, bool noise, Rows<double> means,
                        Rows<double> variances, ThreadPool& pool) const {
  if (inputs.columns != shape().inputs)
    fail("The model has ", shape().inputs, " inputs, but these points have ", inputs.columns, ".");
  require_moderate(inputs, "inputs");
  pool.run_pieces(inputs.rows, Dataset::kChunk, [&](Range rows) {
    poll_interrupt();
    thread_local Points points;
    points.wants_variances = true;
    to_lanes(inputs.slice(rows), points.inputs);
    forward(nullptr, points);
    from_lanes(points.means.view(), means.slice(rows));
    from_lanes(points.variances.view(), variances.slice(rows));
    for (Index i = rows.begin; noise && i < rows.end; ++i) {
      for (Index a = 0; a < shape().outputs; ++a) variances[i][a] += noise_variances_[a];
    }
  });
}

}  // namespace policysearch
