#include "policysearch/episodic/distribution_rule.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/base/lane_noise.hpp"
#include "policysearch/base/linear_algebra.hpp"

namespace policysearch {
namespace {

constexpr Index kLargestPopulation = 1'000'000'000;

// Element i depends on the seed, the draw and i alone.
void fill_normal(std::uint64_t seed, Index draw, Range part, double* values) {
  using namespace simd;
  constexpr Index kGroup = 4 * kLanes;  // what one block of random words gives
  Lanes<std::uint64_t> positions;
  positions.fill(draw);
  for (Index first = part.begin; first < part.end; first += kGroup) {
    LaneNoise noise({seed, first / 4, positions.data()}, Purpose::kExploration);
    std::array<float, kGroup> group;
    for (Index at = 0; at < kGroup; at += 2 * kLanes) {
      const auto [one, other] = noise.normal_pair();
      store(&group[at], one);
      store(&group[at + kLanes], other);
    }
    std::copy_n(group.begin(), std::min(kGroup, part.end - first), values + first);
  }
}

}  // namespace

void DistributionOptions::declare(OptionTable& table) {
  table.add("population", &population, {2, kLargestPopulation},
            "Candidates in a generation. By default it follows the number of parameters.");
  table.add_choice(
      "covariance", &covariance, {"auto", "isotropic", "diagonal", "full"},
      "The form of the search distribution. By default full, unless there are many parameters.");
  SearchOptions::declare(table);
}

void DistributionOptions::complete(const SearchSpace& space, Index default_population,
                                   Index most_full) {
  SearchOptions::complete(space);
  if (!population) population = default_population;
  if (covariance == "auto") covariance = space.size() <= most_full ? "full" : "diagonal";
  if (covariance == "full" && space.size() > kMaxFullSearch) {
    fail("A full covariance is limited to 3,000 parameters, and there are ", space.size(),
         ". Use covariance='diagonal'.");
  }
  const auto size = static_cast<double>(space.size());
  require_memory(6 * sizeof(double) * (size + 4) *
                     (static_cast<double>(*population) + (covariance == "full" ? size : 1)),
                 "This search", "Lower population, or use fewer parameters.");
}

Form DistributionOptions::form() const {
  if (covariance == "full") return Form::kFull;
  return covariance == "diagonal" ? Form::kDiagonal : Form::kIsotropic;
}

Index small_population(Index parameters) {
  return 4 + static_cast<Index>(3 * std::log(parameters));
}

DistributionRule::DistributionRule(const SearchSpace& space, const DistributionOptions& options,
                                   std::uint64_t seed, bool mirrored,
                                   std::vector<std::string_view> metrics)
    : search_(space.mean, space.spread, options.form()),
      population_(options.population.value()),
      space_(space),
      min_std_(options.min_std.value()),
      seed_(derive_seed(seed, Purpose::kExploration)),
      mirrored_(mirrored),
      metrics_(std::move(metrics)),
      z_(0, space.size()),
      candidates_(0, space.size()) {}

Rows<const double> DistributionRule::ask(Rows<const double> contexts, ThreadPool& pool) {
  const Index count = contexts.rows > 0 ? contexts.rows : population_;
  const Index size = search_.size();
  z_.resize(mirrored_ ? count / 2 : count);
  candidates_.resize(count);
  pool.run_pieces(z_.rows() * size, 4096,
                  [&](Range part) { fill_normal(seed_, draws_, part, z_[0]); });

  const double* mean = search_.mean.data();
  if (!mirrored_) search_.stretch(z_.view(), candidates_.view(), pool);
  pool.run_pieces(z_.rows(), ceil_div(16384, size), [&](Range rows) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      double* point = candidates_[mirrored_ ? 2 * row : row];
      if (mirrored_) {
        search_.stretch(z_.slice({row, row + 1}), {point, 1, size}, pool);
        for (Index i = 0; i < size; ++i) point[size + i] = mean[i] - point[i];
      }
      for (Index i = 0; i < size; ++i) point[i] += mean[i];
    }
  });
  if (mirrored_ && count % 2 != 0) std::copy_n(mean, size, candidates_[count - 1]);
  ++draws_;
  return candidates_.view();
}

Metrics DistributionRule::tell(std::span<const double> returns, ThreadPool& pool) {
  Generation generation{z_.view(), candidates_.view(), returns, relative_scores(returns)};
  std::vector<double> values;
  if (generation.scores.empty()) {
    learn_nothing();
  } else {
    values = update(generation, pool);
    // Candidates are clipped, so beyond a bound nothing would lead the mean back.
    space_.clip(search_.mean);
    search_.keep_spread(space_.spread, min_std_);
  }
  z_.resize(0);
  candidates_.resize(0);

  Metrics metrics{{"std", std::exp(search_.log_volume() / static_cast<double>(search_.size()))}};
  values.resize(metrics_.size(), std::numeric_limits<double>::quiet_NaN());
  for (std::size_t i = 0; i < values.size(); ++i) metrics.push_back({metrics_[i], values[i]});
  return metrics;
}

void DistributionRule::persist(const Archive& archive) {
  search_.persist(archive);
  archive.value("population", population_);
  archive.value("draws", draws_);
  archive.growing("z", z_);
  archive.growing("candidates", candidates_);
  archive.require(population_ >= 2 && population_ <= kLargestPopulation, "population");
  archive.require(z_.rows() == candidates_.rows() / (mirrored_ ? 2 : 1), "candidates");
}

std::vector<double> pair_differences(std::span<const double> scores) {
  std::vector<double> differences(scores.size() / 2);
  for (std::size_t pair = 0; pair < differences.size(); ++pair)
    differences[pair] = (scores[2 * pair] - scores[2 * pair + 1]) / 2;
  return differences;
}

void StepControl::declare(OptionTable& table, double& adaptation) {
  table.add("adaptation", &adaptation, kFraction,
            "How fast perturbations and steps shrink when steps overshoot. 0 keeps them constant.");
}

void StepControl::adapt(std::span<const double> direction, double adaptation, double least,
                        double& scale) {
  const double lengths = std::sqrt(dot(direction, direction) * dot(previous_, previous_));
  if (lengths > 0)
    scale =
        std::clamp(scale * std::exp(adaptation * dot(direction, previous_) / lengths), least, 1.0);
  previous_.assign(direction.begin(), direction.end());
}

}  // namespace policysearch
