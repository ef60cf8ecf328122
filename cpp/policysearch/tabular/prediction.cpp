#include "policysearch/tabular/prediction.hpp"

#include <cmath>
#include <utility>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/experience/evaluation.hpp"
#include "policysearch/learner/step_rule.hpp"
#include "policysearch/tabular/backups.hpp"

namespace policysearch {
namespace {

// Step sizes that fall with the visits to a value. With 1 / n a table holds the exact mean of its
// returns. Otherwise 1 / √n forgets early errors sooner, and an average of the later estimates
// takes the noise out (Polyak and Juditsky 1992).
class FallingRate {
 public:
  FallingRate(const Approximator& values, bool tiles, bool exact_mean)
      : exact_mean_(exact_mean), parameters_(static_cast<double>(values.size())) {
    if (tiles) visits_ = values;
  }

  double operator()(Pass& pass, Index output) {
    double visits = ++updates_ / parameters_;
    if (visits_) {
      visits_->nudge(pass, output, 1);
      visits_->forward(pass);
      visits = *pass.outputs[output];
      // A float stops counting at 2²⁴.
      if (visits >= 0x1p24F) visits = updates_;
    }
    return exact_mean_ ? 1 / visits : 1 / std::sqrt(visits_ ? visits : 4 + visits);
  }

 private:
  bool exact_mean_;
  double parameters_;
  double updates_ = 0;
  std::optional<Approximator> visits_;
};

}  // namespace

void PredictionOptions::declare(OptionTable& table) {
  table.add_choice("target", &target, {"v", "q"}, "State values or action values.");
  table.add_choice("method", &method, {"td", "monte_carlo"}, "Where targets come from.");
  table.add_choice("features", &kind, {"tiles", "rbf", "linear"}, "What the values are linear in.");
  table.add("episodes", &episodes, {1, kLargestOption}, "Episodes to learn from.");
  table.add("gamma", &gamma, kFraction, "Discount factor.");
  table.add("learning_rate", &learning_rate, kFraction,
            "A constant step size, in place of a falling one.");
  declare_max_steps(table, max_steps);
  FunctionOptions::declare(table);
}

Prediction predict(const Policy& policy, const Problem& problem, const PredictionOptions& options,
                   std::uint64_t seed, ThreadPool& pool) {
  constexpr Index kLeastBatch = 1000;  // steps; the first batch sets the scale of observations
  const Spaces& spaces = problem.spaces;
  const bool of_actions = options.target == "q";
  const bool monte_carlo = options.method == "monte_carlo";
  if (of_actions) require_one_choice(spaces.action, "Predicting action values");
  Approximator values(spaces.observation, of_actions ? spaces.action.categories(0) : 1, options);
  values.initialize(Random(seed, Purpose::kCriticStart), 0);

  const bool tiles = options.kind == "tiles";
  const bool table = tiles && std::ranges::count(spaces.observation.kinds, Space::kCategory) ==
                                  spaces.observation.size();
  const bool averaged = !options.learning_rate && !(table && monte_carlo);
  FallingRate falling(values, tiles, !averaged);
  const auto rate = [&](Pass& pass, Index output, double /*error*/) {
    return options.learning_rate ? *options.learning_rate : falling(pass, output);
  };
  const Target bootstrapped = of_actions ? Target::kNextAction : Target::kBestAction;
  Backups backups(spaces, 1, monte_carlo ? Target::kReturn : bootstrapped, options.gamma);

  Sampler sampler(problem, problem.count(std::nullopt, std::min(options.episodes, kMaxLanes)),
                  seed);
  Transitions batch(spaces);
  std::vector<double> mean(averaged ? values.size() : 0);
  double estimates = 0;
  for (Index done = 0; done < options.episodes;) {
    poll_interrupt();
    const Index least = std::max(kLeastBatch, values.size() / 64);
    const Index before = done;
    done += sampler.collect_episodes(policy, least, options.episodes - done, options.max_steps,
                                     batch, pool);
    if (before == 0) values.adapt(Moments(std::as_const(batch).observations.view()));
    backups.learn(values, policy, batch, std::vector<Index>(batch.size()), rate);
    if (!averaged || 2 * done < options.episodes) continue;
    ++estimates;
    for (Index i = 0; i < values.size(); ++i)
      mean[i] += (values.parameters()[i] - mean[i]) / estimates;
  }
  if (averaged) values.assign(mean);
  return {std::move(values), sampler.collector().capped_episodes()};
}

}  // namespace policysearch
