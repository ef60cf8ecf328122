#include "policysearch/model/mixture.hpp"

#include <cmath>
#include <numbers>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/base/machine.hpp"
#include "policysearch/base/statistics.hpp"

namespace policysearch {
namespace {

constexpr Index kAtOnce = 48;
constexpr Index kMostSamples = 8192;
constexpr int kRounds = 12;
constexpr double kRidge = 1e-7;

// result = [x 1] · map, from the first `inputs` of x.
void apply_affine(const Table<double>& map, Rows<const double> x, Index inputs,
                  Rows<double> result) {
  multiply({x, map.slice({0, inputs}), {map[map.rows() - 1], x.rows, 0}, result, result.columns});
}

}  // namespace

MixtureDynamics::MixtureDynamics(Dimensions dimensions, std::vector<Index> angles,
                                 Rows<const double> transitions, Index clusters, Random random,
                                 ThreadPool& pool)
    : Dynamics(dimensions, {}),
      angles_(std::move(angles)),
      centre_(transitions.columns),
      spread_(transitions.columns, 1),
      low_(transitions[0], transitions[0] + dimensions.states),
      high_(low_) {
  const Index size = columns();
  const Index count = std::min(transitions.rows, kMostSamples);
  clusters_ = std::clamp<Index>(count / (8 * size), 1, clusters);
  require_memory(32.0 * static_cast<double>(size) * static_cast<double>(clusters_ * size + count),
                 "The model of the dynamics", "Use fewer clusters, or PPO.");
  Table<double> standard(count, size);
  for (Index row = 0; row < count; ++row) {
    const Index source = count == transitions.rows ? row : random.below(transitions.rows);
    standardize(transitions.slice({source, source + 1}), size, standard.slice({row, row + 1}));
  }
  const Moments moments(standard.view());
  for (Index i = 0; i < size; ++i) {
    centre_[i] = moments.mean(i);
    spread_[i] = moments.spread(i) > 0 ? moments.spread(i) : 1;
    for (Index row = 0; row < count; ++row)
      standard[row][i] = (standard[row][i] - centre_[i]) / spread_[i];
  }
  for (Index i = 0; i < dimensions.states; ++i) {
    for (Index row = 0; row < transitions.rows; ++row) {
      low_[i] = std::min(low_[i], transitions[row][i] - 3 * spread_[i]);
      high_[i] = std::max(high_[i], transitions[row][i] + 3 * spread_[i]);
    }
  }
  for (const Index angle : angles_) low_[angle] = -(high_[angle] = HUGE_VAL);

  covariances_.resize(clusters_ * dimensions.size(), padded(size));
  whitening_.resize(size + 1, padded(clusters_ * size));
  regression_.resize(dimensions.size() + 1, padded(clusters_ * dimensions.states));
  log_weights_.resize(clusters_, 2);
  Table<double> overall(size, size);
  add_lower_scatter(0, standard.view(), std::vector(count, 1 / static_cast<double>(count)),
                    overall.view(), pool);

  // Clusters start as balls about random samples.
  for (Index cluster = 0; cluster < clusters_; ++cluster) {
    const double* middle = standard[random.below(count)];
    for (Index i = 0; i < size; ++i) {
      whitening_[i][cluster * size + i] = 2;
      whitening_[size][cluster * size + i] = -2 * middle[i];
    }
  }
  Table<double> shares(count, clusters_);
  for (int round = 0; round < kRounds; ++round) {
    poll_interrupt();
    pool.run_pieces(count, 4 * kAtOnce, [&](Range rows) {
      find_shares(standard.slice(rows), size, shares.slice(rows));
    });
    pool.run(clusters_, [&](Index cluster) {
      fit_cluster(cluster, standard.view(), shares.view(), overall.view(), pool);
    });
  }
}

void MixtureDynamics::standardize(Rows<const double> rows, Index count,
                                  Rows<double> standard) const {
  for (Index row = 0; row < rows.rows; ++row) {
    copy_row(rows[row], count, standard[row]);
    for (const Index i : angles_)
      standard[row][i] = std::remainder(standard[row][i], 2 * std::numbers::pi);
    for (Index i = 0; i < count; ++i)
      standard[row][i] = (standard[row][i] - centre_[i]) / spread_[i];
  }
}

// How likely each cluster is, given the first `known` columns: the inputs, or all.
void MixtureDynamics::find_shares(Rows<const double> standard, Index known,
                                  Rows<double> shares) const {
  for (Index piece = 0; piece * kAtOnce < standard.rows; ++piece) {
    const Range rows = Range{0, standard.rows}.piece(piece, kAtOnce);
    const ScratchRows white(rows.size(), whitening_.columns());
    apply_affine(whitening_, standard.slice(rows), known, white);
    for (Index row = 0; row < rows.size(); ++row) {
      const std::span<double> share(shares[rows.begin + row], clusters_);
      for (Index cluster = 0; cluster < clusters_; ++cluster) {
        const std::span<const double> gap(white[row] + cluster * columns(), known);
        share[cluster] = log_weights_[cluster][known == columns() ? 1 : 0] - dot(gap, gap) / 2;
      }
      const double most = std::ranges::max(share);
      double total = 0;
      for (double& value : share) total += value = value < most - 9 ? 0 : std::exp(value - most);
      for (double& value : share) value /= total;
    }
  }
}

void MixtureDynamics::fit_cluster(Index cluster, Rows<const double> standard,
                                  Rows<const double> shares, Rows<const double> overall,
                                  ThreadPool& pool) {
  constexpr double kPseudoCount =
      0.1;  // of the data as a whole, which a cluster with none falls back on
  const Index size = columns();
  const auto [n, m] = dimensions();
  Table<double> members(1, size);
  std::vector<double> weights{0};
  double total = kPseudoCount;
  for (Index row = 0; row < standard.rows; ++row) {
    if (shares[row][cluster] == 0) continue;
    members.append(standard.slice({row, row + 1}));
    total += weights.emplace_back(shares[row][cluster]);
  }
  for (double& weight : weights) weight /= total;
  const std::vector<double> mean = weighted_sum(members.view(), weights, pool);
  for (Index row = 0; row < members.rows(); ++row) {
    for (Index i = 0; i < size; ++i) members[row][i] -= mean[i];
  }
  Table<double> factor(0, size);
  factor.append(overall);
  add_lower_scatter(kPseudoCount / total, members.view(), weights, factor.view(), pool);
  for (Index i = 0; i < size; ++i) factor[i][i] += kRidge;
  mirror_lower(factor.view(), size);
  const Rows<double> covariance = covariances_.slice({cluster * (n + m), (cluster + 1) * (n + m)});
  for (Index i = 0; i < n + m; ++i) copy_row(factor[i], size, covariance[i]);

  // With Σ = L Lᵀ, the first entries of L⁻¹ (x - mean) depend on the inputs alone.
  cholesky(factor.view(), pool);
  Table<double> map(size + 1, size);
  double log_weight = std::log(total);
  for (Index i = 0; i < size; ++i) {
    map[i][i] = 1;
    map[size][i] = -mean[i];
    log_weights_[cluster][i < n + m ? 0 : 1] = log_weight -= std::log(factor[i][i]);
  }
  divide_by_lower(factor.view(), map.view(), pool);
  for (Index i = 0; i <= size; ++i) copy_row(map[i], size, whitening_[i] + cluster * size);

  const ScratchRows solved(n + m, covariance.columns);
  eliminate(covariance, 0, nullptr, solved);
  for (Index k = 0; k < n; ++k) {
    double& offset = regression_[n + m][cluster * n + k] = mean[n + m + k];
    for (Index i = 0; i < n + m; ++i)
      offset -= mean[i] * (regression_[i][cluster * n + k] = solved[i][n + m + k]);
  }
}

void MixtureDynamics::step(Rows<const double> points, Rows<double> next) const {
  const auto [n, m] = dimensions();
  const ScratchRows standard(points.rows, n + m);
  const ScratchRows shares(points.rows, clusters_);
  const ScratchRows changes(points.rows, regression_.columns());
  standardize(points, n + m, standard);
  find_shares(standard, n + m, shares);
  apply_affine(regression_, standard, n + m, changes);
  for (Index row = 0; row < points.rows; ++row) {
    for (Index k = 0; k < n; ++k) {
      double change = 0;
      for (Index cluster = 0; cluster < clusters_; ++cluster)
        change += shares[row][cluster] * changes[row][cluster * n + k];
      next[row][k] = std::clamp(points[row][k] + centre_[n + m + k] + spread_[n + m + k] * change,
                                low_[k], high_[k]);
    }
  }
}

void MixtureDynamics::linearize(Rows<const double> points, Rows<double> jacobians) const {
  const Index n = dimensions().states;
  for (Index row = 0; row < points.rows; ++row) {
    fit_locally({points[row], 1, dimensions().size()}, 1,
                jacobians.slice({row * n, (row + 1) * n}));
  }
}

void MixtureDynamics::fit_locally(Rows<const double> transitions, double strength,
                                  Rows<double> jacobian) const {
  const auto [n, m] = dimensions();
  const Index count = transitions.rows;
  const ScratchRows standard(count, padded(columns()));
  const ScratchRows shares(count, clusters_);
  const ScratchRows scatter(n + m, padded(columns()));
  std::ranges::fill(standard.flat(), 0);
  standardize(transitions, transitions.columns, standard);
  find_shares(standard, transitions.columns, shares);

  // Angles that were wrapped would seem far apart.
  for (Index row = 0; row < count; ++row) {
    for (const Index i : angles_) standard[row][i] = transitions[row][i] / spread_[i];
  }
  centre_columns(standard);
  multiply({Factor(standard).transposed(), standard, {}, scatter, scatter.columns});
  for (Index cluster = 0; cluster < clusters_; ++cluster) {
    double share = 0;
    for (Index row = 0; row < count; ++row)
      share += shares[row][cluster] / static_cast<double>(count);
    if (share > 0)
      combine(scatter.data, strength * share, covariances_[cluster * (n + m)],
              scatter.rows * scatter.columns, scatter.data);
  }
  eliminate(scatter, 0, nullptr, scatter);
  for (Index k = 0; k < n; ++k) {
    for (Index i = 0; i < n + m; ++i)
      jacobian[k][i] = (i == k ? 1 : 0) + scatter[i][n + m + k] * spread_[n + m + k] / spread_[i];
  }
}

}  // namespace policysearch
