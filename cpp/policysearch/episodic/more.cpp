// Model-based relative entropy stochastic search (Abdolmaleki et al. 2015). A quadratic model
// R ≈ gᵀz - ½ zᵀH z is fitted to recent samples. Its best Gaussian within the KL bound and the
// bound on the loss of entropy has the mean (η I + H)⁻¹ g and the covariance (η + ω) (η I + H)⁻¹.
#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/base/small_matrix.hpp"
#include "policysearch/episodic/rules.hpp"
#include "policysearch/episodic/sample_memory.hpp"
#include "policysearch/learner/search_learner.hpp"

namespace policysearch {
namespace {

constexpr Index kMaxFullModel = 100;

Index model_size(Form form, Index size) {
  if (form == Form::kFull) return size * (size + 3) / 2;
  return size + (form == Form::kDiagonal ? size : 1);
}

struct MoreOptions : DistributionOptions {
  double kl_bound = 0.3;
  double entropy_bound = 0.1;
  std::optional<Index> samples;

  void declare(OptionTable& table) {
    table.add("kl_bound", &kl_bound, kPositive,
              "The KL divergence that an update of the search may have.");
    table.add("entropy_bound", &entropy_bound, kNonNegative,
              "The entropy that an update may lose, for each parameter.");
    table.add("samples", &samples, kCount,
              "The latest samples that the model is fitted to. By default twice its coefficients.");
    DistributionOptions::declare(table);
  }

  void complete(const SearchSpace& space) {
    if (covariance == "full" && space.size() > kMaxFullModel) {
      fail("MORE's full quadratic model is limited to 100 parameters, and there are ", space.size(),
           ". Use covariance='diagonal', or CMAES.");
    }
    DistributionOptions::complete(space, std::clamp<Index>(10 * space.size(), 64, 512), 20);
    const Index coefficients = model_size(form(), space.size());
    if (!samples) samples = std::max(population.value(), std::min<Index>(2 * coefficients, 12'000));
    require_memory(
        3.0 * sizeof(double) * static_cast<double>(*samples) * static_cast<double>(coefficients),
        "MORE's model", "Lower samples, or use CMAES.");
  }
};

// In the axes of H.
struct Quadratic {
  std::vector<double> slopes;
  std::vector<double> curvatures;
  Table<double> axes;  // one to a row; none if they are those of z

  // The variances along the axes at this η, with the least ω that keeps enough entropy.
  std::vector<double> variances(double eta, double entropy_bound) const {
    double mean_log = 0;
    for (const double curvature : curvatures)
      mean_log += std::log(eta + curvature) / static_cast<double>(curvatures.size());
    const double eta_plus_omega = std::max(eta, std::exp(mean_log - 2 * entropy_bound));
    std::vector<double> result = curvatures;
    for (double& value : result) value = eta_plus_omega / (eta + value);
    return result;
  }

  double divergence(double eta, double entropy_bound) const {
    double total = 0;
    for (std::size_t i = 0; const double variance : variances(eta, entropy_bound)) {
      total += 0.5 *
               (variance - 1 - std::log(variance) + std::pow(slopes[i] / (eta + curvatures[i]), 2));
      ++i;
    }
    return total;
  }
};

class More final : public DistributionRule {
 public:
  using Options = MoreOptions;

  More(const SearchSpace& space, const Options& options, std::uint64_t seed)
      : DistributionRule(space, options, seed, false, {"kl"}),
        options_(options),
        memory_(space.size(), options.samples.value()) {}

  void persist(const Archive& archive) override {
    DistributionRule::persist(archive);
    memory_.persist(archive);
  }

 private:
  std::vector<double> update(Generation& generation, ThreadPool& pool) override {
    memory_.add(generation);
    const Quadratic model = fit_model(pool);
    const double eta = least_multiplier(model);
    const Index size = search_.size();
    std::vector<double> mean(size);
    for (Index i = 0; i < size; ++i) mean[i] = model.slopes[i] / (eta + model.curvatures[i]);
    const std::vector<double> variances = model.variances(eta, options_.entropy_bound);

    Shape covariance(search_.form(), size);
    if (search_.form() == Form::kFull) {
      mean = weighted_sum(model.axes.view(), mean, pool);
      covariance.add_scatter(0, model.axes.view(), variances, pool);
    } else {
      std::ranges::copy(variances, covariance.values().data);
    }
    search_.shift(mean, pool);
    search_.reshape(std::move(covariance), pool);
    return {model.divergence(eta, options_.entropy_bound)};
  }

  // The divergence falls as η rises above what makes η I + H positive definite.
  double least_multiplier(const Quadratic& model) const {
    const double floor = std::max(0.0, -std::ranges::min(model.curvatures)) * (1 + 1e-12);
    double low = -25;
    double high = 40;
    for (int halving = 0; halving < 30; ++halving) {
      const double middle = (low + high) / 2;
      (model.divergence(floor + std::exp(middle), options_.entropy_bound) <= options_.kl_bound
           ? high
           : low) = middle;
    }
    return floor + std::exp(high);
  }

  Quadratic fit_model(ThreadPool& pool) const {
    const Index size = search_.size();
    const Index count = memory_.points().rows;
    Table<double> z(count, size);
    std::ranges::copy(memory_.points().flat(), z[0]);
    search_.whiten(z.view(), pool);
    std::vector<double> scores = relative_scores(memory_.returns());
    limit_outliers(scores);
    standardize(scores);

    Table<double> features(count, model_size(search_.form(), size));
    for (Index row = 0; row < count; ++row) {
      std::copy_n(z[row], size, features[row]);
      for_each_entry([&](Index at, Index i, Index j) {
        features[row][at] -= (i == j ? 0.5 : 1) * z[row][i] * z[row][j];
      });
    }
    centre_columns(features.view());
    const double ridge = count > features.columns() + 1 ? 1e-9 : 1e-2;
    const std::vector<double> fitted = ridge_regression(features.view(), scores, ridge, pool);

    Quadratic model{
        {fitted.begin(), fitted.begin() + size}, std::vector<double>(size), Table<double>(0, size)};
    if (search_.form() != Form::kFull) {
      for_each_entry([&](Index at, Index i, Index) { model.curvatures[i] = fitted[at]; });
      return model;
    }
    model.axes.resize(size);
    Table<double> hessian(size, size);
    for_each_entry([&](Index at, Index i, Index j) { hessian[i][j] = hessian[j][i] = fitted[at]; });
    diagonalize(hessian.view(), model.axes.view());
    for (Index i = 0; i < size; ++i) {
      model.curvatures[i] = hessian[i][i];
      model.slopes[i] = dot(model.axes.slice({i, i + 1}).flat(), std::span(fitted).first(size));
    }
    return model;
  }

  // Visits the entries (i, j) of H that the form allows, each with the place of its coefficient.
  void for_each_entry(const auto& visit) const {
    const Index size = search_.size();
    const Form form = search_.form();
    for (Index i = 0, at = size; i < size; ++i) {
      for (Index j = form == Form::kFull ? 0 : i; j <= i; ++j)
        visit(form == Form::kIsotropic ? at : at++, i, j);
    }
  }

  Options options_;
  SampleMemory memory_;
};

}  // namespace

Algorithm more() {
  return search_algorithm<More>("MORE",
                                "Trust-region search on a quadratic model: for smooth returns.");
}

}  // namespace policysearch
