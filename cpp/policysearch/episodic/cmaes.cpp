// The covariance matrix adaptation evolution strategy with the active update (Hansen 2016), and
// restarts with a growing population (Auger and Hansen 2005). It samples through the Cholesky
// factor of C (Krause, Arbonès and Igel 2016), which costs a small part of an eigendecomposition.
#include <cmath>
#include <limits>
#include <numeric>

#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/episodic/distribution_rule.hpp"
#include "policysearch/episodic/rules.hpp"
#include "policysearch/learner/search_learner.hpp"

namespace policysearch {
namespace {

struct CmaOptions : DistributionOptions {
  bool active = true;
  std::optional<Index> restarts;
  std::optional<double> population_growth;
  std::optional<double> max_std;

  void declare(OptionTable& table) {
    table.add("active", &active, "Also shrink the covariance along the worst samples.");
    table.add("restarts", &restarts, {0, 1e9},
              "Fresh starts after it has converged. By default 9, or none with a policy.");
    table.add("population_growth", &population_growth, {1, 10},
              "The factor at each restart. By default 2, unless you set the population.");
    table.add("max_std", &max_std, {1, kLargestOption},
              "The widest spread, as a multiple of std. By default 1 with a policy, and no limit "
              "if you set std.");
    DistributionOptions::declare(table);
  }

  void complete(const SearchSpace& space) {
    if (!restarts) restarts = space.is_noisy ? 0 : 9;
    if (!max_std && space.has_usual_spread) max_std = 1;
    if (!population_growth) population_growth = population ? 1 : 2;
    DistributionOptions::complete(
        space, std::max(small_population(space.size()), Index{space.is_noisy ? 32 : 0}), 1000);
  }
};

// The tutorial's constants, under its names.
struct Constants {
  Constants(Index size, Index population, Form form, bool active)
      : n(static_cast<double>(size)), weights(population) {
    const auto lambda = static_cast<double>(population);
    std::array<double, 2> sums{};  // of the positive weights, and of the negative ones
    std::array<double, 2> squares{};
    for (Index rank = 0; rank < population; ++rank) {
      const double weight = weights[rank] = std::log((lambda + 1) / 2) - std::log(rank + 1);
      sums[weight < 0 ? 1 : 0] += std::abs(weight);
      squares[weight < 0 ? 1 : 0] += weight * weight;
    }
    mu_eff = sums[0] * sums[0] / squares[0];
    c_sigma = (mu_eff + 2) / (n + mu_eff + 3);
    d_sigma = 1 + 2 * std::max(0.0, std::sqrt((mu_eff - 1) / (n + 1)) - 1) + c_sigma;
    c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n);
    // A diagonal has fewer entries to learn, so it may learn faster (Ros and Hansen 2008).
    const double haste = form == Form::kDiagonal ? (n + 2) / 3 : 1;
    c_1 = haste * 2 / ((n + 1.3) * (n + 1.3) + mu_eff);
    c_mu = std::min(1 - c_1,
                    haste * 2 * (0.25 + mu_eff + 1 / mu_eff - 2) / ((n + 2) * (n + 2) + mu_eff));
    const double negative =
        std::min({1 + c_1 / c_mu, 1 + 2 * sums[1] * sums[1] / squares[1] / (mu_eff + 2),
                  (1 - c_1 - c_mu) / (n * c_mu)});
    for (double& weight : weights)
      weight *= weight >= 0 ? 1 / sums[0] : (active ? negative / sums[1] : 0);
    expected_length = std::sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n));
    // C changes so slowly that its factor may lag by this many generations.
    lag = form == Form::kFull ? static_cast<Index>(0.5 / (n * (c_1 + c_mu))) : 0;
  }

  double n;
  std::vector<double> weights;  // by rank
  double mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu, expected_length;
  Index lag;
};

class Cma final : public DistributionRule {
 public:
  using Options = CmaOptions;

  Cma(const SearchSpace& space, const Options& options, std::uint64_t seed)
      : DistributionRule(space, options, seed, false, {"restarts"}),
        options_(options),
        k_(space.size(), population_, options.form(), options.active),
        covariance_(options.form(), space.size()),
        y_(0, space.size()) {
    start();
  }

  void persist(const Archive& archive) override {
    DistributionRule::persist(archive);
    archive.fixed("covariance", covariance_.values().flat());
    archive.fixed("sigma_path", sigma_path_);
    archive.fixed("covariance_path", covariance_path_);
    archive.value("generation", generation_);
    archive.value("stale_generations", stale_);
    archive.value("first_range", first_range_);
    archive.value("record", record_);
    archive.value("restarts", restarts_);
    archive.require(candidates().rows == 0 || candidates().rows == population_, "population");
    if (archive.is_reading()) k_ = {search_.size(), population_, search_.form(), options_.active};
  }

 private:
  void start() {
    const Index size = search_.size();
    search_ = SearchDistribution(space().mean, space().spread, search_.form());
    covariance_ = Shape(search_.form(), size);
    for (Index i = 0; i < size; ++i) covariance_.diagonal(i) = std::pow(space().spread[i], 2);
    sigma_path_.assign(size, 0);
    covariance_path_.assign(size, 0);
    generation_ = stale_ = 0;
    first_range_ = 0;
    record_ = std::numeric_limits<double>::lowest();
  }

  std::vector<double> update(Generation& generation, ThreadPool& pool) override {
    const Index size = search_.size();
    double& sigma = search_.scale;
    std::vector<double> weights = by_rank(generation.scores, k_.weights);
    // Samples that tie share their weights, so those of the mean must be shared apart.
    std::vector<double> positive = k_.weights;
    for (double& weight : positive) weight = std::max(weight, 0.0);
    positive = by_rank(generation.scores, positive);

    if (!space().low.empty()) repair(generation, weights, pool);

    y_.resize(population_ + 1);
    for (Index row = 0; row < population_; ++row) {
      for (Index i = 0; i < size; ++i)
        y_[row][i] = (generation.candidates[row][i] - search_.mean[i]) * (1 / sigma);
    }
    const std::vector<double> y_w = weighted_sum(y_.slice({0, population_}), positive, pool);
    const std::vector<double> z_w = weighted_sum(generation.z, positive, pool);
    for (Index i = 0; i < size; ++i) search_.mean[i] += sigma * y_w[i];

    extend(sigma_path_, z_w, k_.c_sigma, 1);
    const double length = std::sqrt(dot(sigma_path_, sigma_path_)) / k_.expected_length;
    const double grown = 1 - std::pow(1 - k_.c_sigma, 2 * static_cast<double>(++generation_));
    const double h_sigma = length / std::sqrt(grown) < 1.4 + 2 / (k_.n + 1) ? 1 : 0;
    extend(covariance_path_, y_w, k_.c_c, h_sigma);
    sigma *= std::exp(std::min(1.0, k_.c_sigma / k_.d_sigma * (length - 1)));

    if (search_.form() != Form::kIsotropic) update_covariance(generation.z, weights, h_sigma, pool);
    if (options_.max_std) sigma = std::min(sigma, *options_.max_std / widest_share());
    const bool converged = has_converged();
    note_progress(has_stalled(generation.returns) || converged);
    return {static_cast<double>(restarts_)};
  }

  // Learning from where a clipped candidate really was lets the covariance shrink at a bound. Such
  // a step is kept to a likely length (Hansen 2011), and takes no part in the active update.
  void repair(Generation& generation, std::vector<double>& weights, ThreadPool& pool) {
    const double longest = std::sqrt(k_.n) + 2 * k_.n / (k_.n + 2);
    for (Index row = 0; row < population_; ++row) {
      const std::span<double> point = drawn().slice({row, row + 1}).flat();
      std::vector<double> z(point.begin(), point.end());
      space().clip(z);
      if (std::ranges::equal(z, point)) continue;
      std::ranges::copy(z, point.begin());
      search_.whiten({z.data(), 1, search_.size()}, pool);
      const double share = longest / std::max(longest, std::sqrt(dot(z, z)));
      for (Index i = 0; i < search_.size(); ++i) {
        generation.z[row][i] = share * z[i];
        point[i] = search_.mean[i] + share * (point[i] - search_.mean[i]);
      }
      weights[row] = std::max(weights[row], 0.0);
    }
  }

  void extend(std::vector<double>& path, std::span<const double> step, double rate,
              double weight) const {
    const double gain = weight * std::sqrt(rate * (2 - rate) * k_.mu_eff);
    for (std::size_t i = 0; i < path.size(); ++i) path[i] = (1 - rate) * path[i] + gain * step[i];
  }

  // The rank-one and rank-μ updates in one product, with the path as a last sample.
  void update_covariance(Rows<const double> z, std::vector<double>& weights, double h_sigma,
                         ThreadPool& pool) {
    const double keep = 1 + k_.c_1 * (1 - h_sigma) * k_.c_c * (2 - k_.c_c) - k_.c_1 -
                        k_.c_mu * std::reduce(weights.begin(), weights.end());
    for (Index row = 0; row < population_; ++row) {
      const std::span<const double> sample = z.slice({row, row + 1}).flat();
      weights[row] *= k_.c_mu * (weights[row] < 0 ? k_.n / dot(sample, sample) : 1);
    }
    weights.push_back(k_.c_1);
    std::ranges::copy(covariance_path_, y_[population_]);
    covariance_.add_scatter(keep, y_.view(), weights, pool);
    if (generation_ % (k_.lag + 1) != 0 || search_.set_shape(covariance_, pool)) return;
    // Rounding has spoilt C, so it goes back to what the factor says.
    const double sigma = std::exchange(search_.scale, 1);
    const std::vector<double> spread = search_.spread();
    if (search_.form() == Form::kFull) search_.covariance(covariance_.values(), pool);
    for (Index i = 0; i < search_.size(); ++i)
      covariance_.diagonal(i) = spread[i] * spread[i] * (1 + 1e-12);
    search_.scale = sigma;
  }

  // Once a policy's actions are clipped, only the ratios of its weights matter. Nothing then holds
  // σ back, and it would grow until they overflow.
  double widest_share() {
    double widest = 0;
    for (Index i = 0; i < search_.size(); ++i)
      widest = std::max(widest, std::sqrt(covariance_.diagonal(i)) / space().spread[i]);
    return widest;
  }

  bool has_converged() {
    double widest = 0;
    for (Index i = 0; i < search_.size(); ++i) {
      const double least =
          std::max(min_std() * space().spread[i], 1e-14 * std::abs(search_.mean[i]));
      widest = std::max(widest, std::sqrt(covariance_.diagonal(i)) / least);
    }
    if (search_.scale * widest > 1) return false;
    search_.scale = 1 / widest;
    return true;
  }

  // The returns have come to differ by next to nothing, and set no record.
  bool has_stalled(std::span<const double> returns) {
    const auto [worst, best] = std::ranges::minmax(returns);
    const double range = best / 2 - worst / 2;
    if (first_range_ == 0 && std::isfinite(range)) first_range_ = range;
    const bool stalled =
        best <= record_ && range <= 1e-11 * first_range_ && range <= 1e-9 * std::abs(best);
    record_ = std::max(record_, best);
    return stalled;
  }

  void learn_nothing() override { note_progress(generation_ > 0); }

  void note_progress(bool stale) {
    constexpr Index kPatience = 10;
    constexpr double kLargestPopulation = 10'000;
    stale_ = stale ? stale_ + 1 : std::max<Index>(stale_ - 1, 0);
    if (stale_ < kPatience || restarts_ >= options_.restarts.value()) return;
    ++restarts_;
    const double wanted = std::min(
        static_cast<double>(population_) * options_.population_growth.value(), kLargestPopulation);
    population_ = std::max(population_, static_cast<Index>(wanted));
    k_ = {search_.size(), population_, search_.form(), options_.active};
    start();
  }

  Options options_;
  Constants k_;
  Shape covariance_;
  std::vector<double> sigma_path_;
  std::vector<double> covariance_path_;
  Index generation_ = 0;  // since the latest start
  Index stale_ = 0;
  double first_range_ = 0;
  double record_ = 0;
  Index restarts_ = 0;
  Table<double> y_;
};

}  // namespace

Algorithm cmaes() {
  return search_algorithm<Cma>(
      "CMAES", "The covariance matrix adaptation evolution strategy: the search to try first.");
}

}  // namespace policysearch
