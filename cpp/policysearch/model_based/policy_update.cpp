#include "policysearch/model_based/policy_update.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/base/statistics.hpp"
#include "policysearch/episodic/rules.hpp"
#include "policysearch/learner/search_learner.hpp"
#include "policysearch/optimize/optimizer.hpp"

namespace policysearch {
namespace {

void keep_if_better(Ascent& best, std::span<const double> point, double value) {
  ++best.evaluations;
  if (!std::isfinite(value) || value <= best.value) return;
  best.point.assign(point.begin(), point.end());
  best.value = value;
}

Ascent maximize_by_adam(Objective objective, Ascent best, Index evaluations, double learning_rate) {
  // One long gradient from a chaotic rollout would stall Adam for hundreds of steps.
  constexpr double kLongest = 10;
  Optimizer adam("adam", std::ssize(best.point), kLongest);
  Buffer<float> parameters(best.point.begin(), best.point.end());
  std::vector<double> gradient(parameters.size());
  while (best.evaluations < evaluations) {
    const std::vector<double> point(parameters.begin(), parameters.end());
    keep_if_better(best, point, objective(point, gradient));
    const Buffer<float> slopes(gradient.begin(), gradient.end());
    if (!all_moderate(slopes)) break;
    adam.ascend(parameters, slopes, learning_rate);
  }
  return best;
}

Ascent maximize_by_search(const Algorithm& algorithm, Objective objective, Ascent best,
                          Index evaluations, std::uint64_t seed, ThreadPool& pool) {
  constexpr double kSpread = 0.3;
  Setup setup;
  setup.options["std"] = kSpread;
  setup.seed = seed;
  setup.threads = 1;
  setup.search.mean = best.point;
  const auto learner = algorithm.make(algorithm, setup);
  auto& search = dynamic_cast<SearchLearner&>(*learner);
  keep_if_better(best, search.best(), objective(search.best(), {}));
  while (best.evaluations < evaluations) {
    const Rows<const double> candidates = search.ask();
    const auto candidate = [&](Index i) { return candidates.slice({i, i + 1}).flat(); };
    std::vector<double> values(candidates.rows);
    pool.run(candidates.rows, [&](Index i) { values[i] = objective(candidate(i), {}); });
    for (Index i = 0; i < candidates.rows; ++i) {
      if (!std::isfinite(values[i])) values[i] = NAN;
      keep_if_better(best, candidate(i), values[i]);
    }
    if (best.value == -HUGE_VAL) break;
    search.tell(values);
  }
  return best;
}

bool follows_gradient(const UpdateOptions& options) {
  return options.optimizer == "lbfgs" || options.optimizer == "adam";
}

}  // namespace

void UpdateOptions::declare(OptionTable& table) {
  table.add_choice("optimizer", &optimizer,
                   {"lbfgs", "adam", "nelder_mead", "simulated_annealing", "finite_differences"},
                   "What climbs the predicted return. The last three need no gradient.");
  table.add_choice("gradient", &gradient, {"analytic", "finite_differences"},
                   "Where L-BFGS and Adam get their gradient.");
  table.add("evaluations", &evaluations, kCount,
            "Predictions in each climb. By default 80, or 2,000 without gradients.");
  table.add("learning_rate", &learning_rate, kNonNegative, "Adam's step size.");
}

void UpdateOptions::complete() {
  if (!evaluations) evaluations = follows_gradient(*this) ? 80 : 2000;
}

double with_chosen_gradient(Objective objective, const UpdateOptions& options,
                            std::span<const double> point, std::span<double> gradient) {
  return options.gradient == "analytic" ? objective(point, gradient)
                                        : with_differences(objective, point, gradient, 1e-5);
}

Ascent maximize(Objective objective, std::span<const double> start, const UpdateOptions& options,
                std::uint64_t seed, ThreadPool& pool) {
  const Index evaluations = options.evaluations.value();
  const auto with_gradient = [&](std::span<const double> point, std::span<double> gradient) {
    return with_chosen_gradient(objective, options, point, gradient);
  };
  if (options.optimizer == "lbfgs")
    return maximize_by_lbfgs(with_gradient, start, evaluations, 1e-4);
  const Ascent nothing{{start.begin(), start.end()}, -HUGE_VAL, 0};
  if (options.optimizer == "adam")
    return maximize_by_adam(with_gradient, nothing, evaluations, options.learning_rate);
  const Algorithm search = options.optimizer == "nelder_mead"          ? nelder_mead()
                           : options.optimizer == "finite_differences" ? finite_differences()
                                                                       : simulated_annealing();
  return maximize_by_search(search, objective, nothing, evaluations, seed, pool);
}

}  // namespace policysearch
