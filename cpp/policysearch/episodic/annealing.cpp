// Simulated annealing (Kirkpatrick, Gelatt and Vecchi 1983): a random step is taken if it gains,
// and otherwise with the probability exp(ΔR / T), while T falls. At T = 0 it is hill climbing.
// Steps grow or shrink so that a fifth of them are taken (Rechenberg 1973). Small steps cannot
// leave a plateau, such as clipped actions make, so at every fourth step of annealing one parameter
// takes a heavy-tailed leap instead (Szu and Hartley 1987).
#include <cmath>

#include "policysearch/episodic/rules.hpp"
#include "policysearch/learner/search_learner.hpp"

namespace policysearch {
namespace {

struct AnnealingOptions : SearchOptions {
  double temperature = 0.3;
  double cooling = 0.98;

  AnnealingOptions() { episodes_per_candidate = 32; }

  void declare(OptionTable& table) {
    table.add(
        "temperature", &temperature, kNonNegative,
        "At the start, in typical changes of the return over the first steps. 0 is hill climbing.");
    table.add("cooling", &cooling, kFraction, "The factor on the temperature at each step.");
    SearchOptions::declare(table);
  }
};

class Annealing final : public SearchRule {
 public:
  using Options = AnnealingOptions;

  Annealing(const SearchSpace& space, const Options& options, std::uint64_t seed)
      : space_(space),
        options_(options),
        seed_(seed),
        current_(space.mean),
        best_(space.mean),
        candidate_(0, space.size()) {}

  Traits traits() const override { return {.fixed_scenarios = true}; }
  Rows<const double> candidates() const override { return candidate_.view(); }
  std::span<const double> mean() const override { return best_; }

  Rows<const double> ask(Rows<const double> /*contexts*/, ThreadPool& /*pool*/) override {
    Random random(seed_, Purpose::kExploration, steps_);
    candidate_.resize(1);
    const double length = steps_ == 0 || leaps() ? 0 : scale_;  // the start comes first
    for (Index i = 0; i < space_.size(); ++i)
      candidate_[0][i] = current_[i] + length * space_.spread[i] * random.normal();
    if (leaps()) {
      const Index i = random.below(space_.size());
      candidate_[0][i] += kLargestScale * space_.spread[i] * random.normal() / random.normal();
    }
    space_.clip(candidate_.flat());
    return candidate_.view();
  }

  Metrics tell(std::span<const double> returns, ThreadPool& /*pool*/) override {
    const double value = returns[0];
    const double change = value == current_value_ ? 0 : value - current_value_;
    if (std::isfinite(change) && change != 0 && std::ssize(first_changes_) < kChanges) {
      first_changes_.insert(std::ranges::upper_bound(first_changes_, std::abs(change)),
                            std::abs(change));
    }
    const double unit = first_changes_.empty() ? 0 : first_changes_[first_changes_.size() / 2];
    const double temperature =
        unit * options_.temperature * std::pow(options_.cooling, static_cast<double>(steps_));
    const bool taken =
        change >= temperature * std::log(Random(seed_, Purpose::kShuffle, steps_).uniform());

    // Where nothing succeeds, wandering further would only lose the way back.
    if (taken && value > -HUGE_VAL && (change != 0 || !leaps())) {
      std::ranges::copy(candidate_.flat(), current_.begin());
      current_value_ = value;
    }
    if (value > best_value_) {
      std::ranges::copy(candidate_.flat(), best_.begin());
      best_value_ = value;
    }
    const double pace = 1 / std::sqrt(static_cast<double>(space_.size()) + 1);
    if (steps_ > 0 && !leaps())
      scale_ = std::clamp(scale_ * std::exp(pace * (taken ? 0.8 : -0.2)), options_.min_std.value(),
                          kLargestScale);
    ++steps_;
    candidate_.resize(0);
    return {{"std", scale_ * space_.spread[0]}, {"temperature", temperature}};
  }

  std::vector<double> spread() const override {
    std::vector<double> spread = space_.spread;
    for (double& value : spread) value *= scale_;
    return spread;
  }

  void persist(const Archive& archive) override {
    archive.fixed("current", current_);
    archive.value("current_value", current_value_);
    archive.fixed("best", best_);
    archive.value("best_value", best_value_);
    archive.value("scale", scale_);
    archive.value("steps", steps_);
    archive.growing("first_changes", first_changes_);
    archive.growing("candidate", candidate_);
    archive.require(candidate_.rows() <= 1, "candidate");
  }

 private:
  bool leaps() const { return options_.temperature > 0 && steps_ % 4 == 3; }

  static constexpr Index kChanges = 15;
  static constexpr double kLargestScale = 2;

  SearchSpace space_;
  Options options_;
  std::uint64_t seed_;
  std::vector<double> current_;
  double current_value_ = -HUGE_VAL;
  std::vector<double> best_;
  double best_value_ = -HUGE_VAL;
  double scale_ = 1;
  Index steps_ = 0;
  std::vector<double> first_changes_;  // in order
  Table<double> candidate_;
};

}  // namespace

Algorithm simulated_annealing() {
  return search_algorithm<Annealing>(
      "SimulatedAnnealing",
      "Random steps that may go downhill at first. Hill climbing at temperature 0.");
}

}  // namespace policysearch
