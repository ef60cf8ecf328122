#include "policysearch/learner/search_learner.hpp"

#include <chrono>
#include <cmath>
#include <numeric>

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/linear_algebra.hpp"

namespace policysearch {
namespace {

constexpr double kFailed = -std::numeric_limits<double>::infinity();
constexpr Index kRecent = 100;

// With observations standardised and actions between ±1, these explore about equally.
double default_spread(const std::optional<Policy>& policy) {
  if (!policy) return 1;
  const std::string& kind = policy->options().kind;
  return (kind == "mlp" || kind == "dmp" ? 0.1 : 0.5) * (policy->options().cloned ? 0.3 : 1);
}

std::vector<double> for_each_parameter(std::vector<double> values, Index size,
                                       std::string_view name) {
  if (values.size() == 1) values.resize(size, values.front());
  if (std::ssize(values) != size) {
    fail(name, " must be one number or one for each of the ", size, " parameters, but has ",
         values.size(), ".");
  }
  return values;
}

std::optional<Policy> search_policy(const Setup& setup, PolicyOptions& options) {
  const Problem& problem = setup.problem;
  if (problem.spaces.empty()) return std::nullopt;
  if (setup.start) {
    setup.start->spaces().require_match(problem.spaces, "the starting policy");
    if (setup.start->options().kind == "plan") Policy::refuse_clock("A search");
    options.kind = setup.start->options().kind;
    return setup.start;
  }
  if (options.kind == "dmp" && !options.duration && problem.max_steps > 0) {
    options.duration = static_cast<double>(problem.max_steps);
  }
  return Policy(problem.spaces, options, setup.seed);
}

}  // namespace

SearchSetup::SearchSetup(const Setup& setup, SearchOptions& options)
    : policy(search_policy(setup, options.policy)),
      space{setup.search.mean, {}, {}, {}, policy.has_value()} {
  constexpr Index kEnoughToShare = 256;
  if (setup.problem.native && !setup.options.contains("num_envs"))
    options.num_envs = kEnoughToShare;
  options.num_envs = environment_count(setup, options.num_envs);
  space.has_usual_spread = policy && !options.spread;
  if (!options.spread) options.spread = default_spread(policy);

  if (policy) {
    const std::span<const float> own = policy->approximator().function_parameters();
    if (space.mean.empty()) space.mean.assign(own.begin(), own.end());
    space.mean = for_each_parameter(space.mean, std::ssize(own), "mean");
  }
  if (space.mean.empty() || !all_finite(space.mean))
    fail("mean must hold at least one number, and only finite ones.");
  const SearchStart& start = setup.search;
  space.spread = for_each_parameter(start.scales.empty() ? std::vector{1.0} : start.scales,
                                    space.size(), "std");
  for (double& spread : space.spread) {
    spread *= *options.spread;
    if (!(spread > 1e-100 && spread < 1e100))
      fail("std must be positive and finite, but is ", spread, ".");
  }
  if (start.low.empty() && start.high.empty()) return;
  space.low = for_each_parameter(start.low, space.size(), "The lower bound");
  space.high = for_each_parameter(start.high, space.size(), "The upper bound");
  for (Index i = 0; i < space.size(); ++i) {
    if (space.low[i] <= space.high[i] && space.low[i] < HUGE_VAL && space.high[i] > -HUGE_VAL)
      continue;
    fail("The bounds of parameter ", i, " are (", space.low[i], ", ", space.high[i],
         "). Give bounds=(low, high).");
  }
  space.clip(space.mean);
}

SearchLearner::SearchLearner(const Algorithm& algorithm, const Setup& setup, Options resolved,
                             const SearchOptions& options, SearchSetup search,
                             std::unique_ptr<SearchRule> rule)
    : Learner(algorithm, setup, std::move(resolved)),
      options_(options),
      space_(std::move(search.space)),
      policy_(std::move(search.policy)),
      rule_(std::move(rule)),
      problem_(setup.problem),
      owns_normalizer_(policy_ && !setup.start && setup.search.mean.empty() &&
                               policy_->approximator().adapts()
                           ? 1
                           : 0),
      contexts_(0, rule_->traits().context_size),
      bounded_(0, space_.size()),
      best_(space_.mean) {
  if (problem_.make && contexts_.columns() > 0) {
    fail(
        "A contextual search takes its contexts through ask(contexts). Give mean= in place of an "
        "environment.");
  }
  if (problem_.make)
    population_.emplace(problem_, options.num_envs, derive_seed(setup.seed, Purpose::kTraining));
  follow_mean();
}

const Policy& SearchLearner::policy() const {
  if (!policy_)
    fail(
        "This search has no policy, because it was made from a mean. Its result is in mean and "
        "best.");
  return *policy_;
}

Metrics SearchLearner::iterate() {
  if (!population_) {
    fail(
        "This agent has no environment to learn in. Give env= when you make or load it, or run "
        "your own loop with ask and tell.");
  }
  if (owns_normalizer_ != 0 && steps_ == 0 && evaluations_ == 0) scale_observations();
  const SearchRule::Traits traits = rule_->traits();
  const Index episodes = options_.episodes_per_candidate;
  const Trials trials{policy(),
                      ask(),
                      episodes,
                      traits.fixed_scenarios ? 0 : generations_ * episodes,
                      options_.gamma,
                      options_.max_steps,
                      traits.keeps_normalizing && owns_normalizer_ != 0};
  population_.value().evaluate(trials, results_, pool());

  std::vector<double> returns(trials.candidates.rows);
  for (Index trial = 0; trial < trials.size(); ++trial) {
    returns[trial / episodes] +=
        results_.episodes[trial].discounted_reward / static_cast<double>(episodes);
  }
  for (double& value : returns) value = std::isfinite(value) ? value : kFailed;
  Metrics metrics = tell(returns);
  record(results_);
  if (trials.measures_observations)
    policy_.value().approximator().normalizer().update(results_.observations(), {});

  const double recent = std::reduce(recent_returns_.begin(), recent_returns_.end()) /
                        static_cast<double>(recent_returns_.size());
  metrics.insert(metrics.begin(), {{"steps", static_cast<double>(steps_)},
                                   {"episodes", static_cast<double>(episodes_)},
                                   {"return", recent}});
  return metrics;
}

// Some episodes of random actions show the units of the observations.
void SearchLearner::scale_observations() {
  constexpr Index kSteps = 1000;
  Sampler sampler(
      problem_,
      problem_.lanes ? kMaxLanes : std::min(options_.num_envs, problem_.fixed_count.value_or(1)),
      seed());
  Transitions batch(problem_.spaces);
  const Index episodes = sampler.collect_episodes(
      policy(), kSteps, kSteps, std::min(kSteps, options_.max_steps.value_or(kSteps)), batch,
      pool());
  policy_.value().approximator().normalizer().update(
      Moments(std::as_const(batch).observations.view()), {});
  steps_ += batch.size();
  episodes_ += episodes;
}

void SearchLearner::record(const TrialResults& results) {
  for (const TrialResults::Episode& episode : results.episodes) {
    steps_ += episode.length;
    capped_ += episode.capped ? 1 : 0;
    if (std::isfinite(episode.total_reward)) recent_returns_.push_back(episode.total_reward);
  }
  episodes_ += std::ssize(results.episodes);
  if (std::ssize(recent_returns_) > kRecent)
    recent_returns_.erase(recent_returns_.begin(), recent_returns_.end() - kRecent);
}

Rows<const double> SearchLearner::ask(Rows<const double> contexts) {
  if (contexts_.columns() == 0 ? contexts.rows > 0
                               : contexts.columns != contexts_.columns() || contexts.rows < 2) {
    if (contexts_.columns() == 0)
      fail("This search takes no contexts. For those, use REPS with context_size.");
    fail("ask needs contexts: a row of ", contexts_.columns(),
         " numbers for each of at least two candidates.");
  }
  if (!all_finite(contexts.flat())) fail("The contexts must be finite.");
  if (asked_ != 0 && std::ranges::equal(contexts.flat(), contexts_.flat())) return candidates();

  asked_ = 0;
  // A search that runs away does so by degrees, so one candidate shows it in good time.
  const std::span<const double> first = rule_->ask(contexts, pool()).slice({0, 1}).flat();
  if (!std::isfinite(dot(first, first))) {
    fail<NumericalError>(
        "The search has run off to infinity, since the returns grow without limit. Give it "
        "bounds.");
  }
  contexts_.resize(contexts.rows);
  std::ranges::copy(contexts.flat(), contexts_[0]);
  bound_candidates();
  asked_ = 1;
  return candidates();
}

void SearchLearner::bound_candidates() {
  if (space_.low.empty()) return;
  bounded_.resize(rule_->candidates().rows);
  std::ranges::copy(rule_->candidates().flat(), bounded_[0]);
  for (Index row = 0; row < bounded_.rows(); ++row)
    space_.clip(bounded_.slice({row, row + 1}).flat());
}

Metrics SearchLearner::tell(std::span<const double> returns) {
  if (asked_ == 0) fail("tell has no candidates to go with. Call ask before each tell.");
  if (std::ssize(returns) != candidates().rows) {
    fail("tell needs a return for each of the ", candidates().rows,
         " candidates of the latest ask, but was given ", returns.size(), ".");
  }
  if (std::ranges::count(returns, -kFailed) > 0)
    fail("A return is +inf. Give finite ones, or NaN or -inf for a trial that failed.");
  returns_.resize(returns.size());
  std::ranges::transform(returns, returns_.begin(),
                         [](double value) { return std::isnan(value) ? kFailed : value; });

  const auto highest = std::ranges::max_element(returns_);
  std::vector<double> better;
  if (*highest > best_return_) {
    const double* row = candidates()[highest - returns_.begin()];
    better.assign(row, row + space_.size());
  }
  Metrics metrics = update_rule();
  if (!better.empty()) {
    best_ = std::move(better);
    best_return_ = *highest;
  }
  asked_ = 0;
  evaluations_ += std::ssize(returns);
  ++generations_;
  follow_mean();
  metrics.insert(metrics.begin(),
                 {{"evaluations", static_cast<double>(evaluations_)}, {"best_return", *highest}});
  return metrics;
}

// An update happens whole or not at all. A quick one cannot be interrupted, and only one that may
// be slow pays for a copy to go back to.
Metrics SearchLearner::update_rule() {
  using Clock = std::chrono::steady_clock;
  constexpr double kQuick = 0.05;
  Metrics metrics;
  const auto timed_update = [&] {
    const Clock::time_point start = Clock::now();
    metrics = rule_->tell(returns_, pool());
    longest_update_ = std::max(longest_update_.value_or(0),
                               std::chrono::duration<double>(Clock::now() - start).count());
  };
  if (longest_update_.value_or(kQuick) < kQuick) {
    const InterruptCheck none(nullptr);
    timed_update();
  } else {
    State before;
    rule_->persist(Archive::writing(before));
    try {
      timed_update();
    } catch (...) {
      rule_->persist(Archive::reading(before));
      throw;
    }
  }
  return metrics;
}

void SearchLearner::follow_mean() {
  if (!policy_) return;
  std::vector<double> mean(rule_->mean().begin(), rule_->mean().end());
  for (double& value : mean) value = std::clamp(value, -1e30, 1e30);
  policy_->approximator().assign(mean);
}

void SearchLearner::persist(const Archive& archive) {
  if (policy_) policy_->persist(archive / "policy");
  rule_->persist(archive / "search");
  archive.value("asked", asked_);
  archive.value("owns_normalizer", owns_normalizer_);
  if (contexts_.columns() > 0) archive.growing("contexts", contexts_);
  archive.fixed("best", best_);
  archive.value("best_return", best_return_);
  archive.value("evaluations", evaluations_);
  archive.value("generations", generations_);
  archive.value("steps", steps_);
  archive.value("episodes", episodes_);
  archive.growing("recent_returns", recent_returns_);
  archive.require(asked_ == 0 || rule_->candidates().rows > 0, "asked");
  if (archive.is_reading()) bound_candidates();
}

}  // namespace policysearch
