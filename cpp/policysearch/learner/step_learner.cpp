#include "policysearch/learner/step_learner.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"

namespace policysearch {

StepLearner::StepLearner(const Algorithm& algorithm, const Setup& setup, Options resolved,
                         const StepOptions& options, std::unique_ptr<StepRule> rule)
    : Learner(algorithm, setup, std::move(resolved)),
      rule_(std::move(rule)),
      collector_(make_environment(setup.problem, options.num_envs),
                 derive_seed(setup.seed, Purpose::kTraining)),
      has_environment_(setup.problem.make),
      updates_itself_(options.update == "auto") {}

Metrics StepLearner::iterate() {
  if (!has_environment_) {
    fail(
        "This agent has no environment to learn in. Give env= when you make or load it, or run "
        "your own loop with act and observe.");
  }
  collector_.finish(*rule_, pool());
  Metrics metrics;
  do {
    meet_need();
    metrics = rule_->update(pool());
  } while (steps() < iteration_start_ + rule_->iteration_steps());
  iteration_start_ = steps();
  return with_totals(std::move(metrics));
}

void StepLearner::meet_need() {
  const Index count = collector_.environment().size();
  for (Need need = rule_->need(); !need.met(); need = rule_->need()) {
    poll_interrupt();
    if (need.episodes > 0) {
      collector_.run_episodes(*rule_, std::min(need.episodes, count), need.max_steps, pool());
    } else {
      collector_.run_steps(*rule_, ceil_div(need.steps, count), pool());
    }
  }
}

Metrics StepLearner::update() { return with_totals(rule_->update(pool())); }

Metrics StepLearner::with_totals(Metrics metrics) {
  if (metrics.empty()) return metrics;
  EpisodeLog& log = collector_.log();
  metrics.insert(metrics.begin(), {{"steps", static_cast<double>(log.steps())},
                                   {"episodes", static_cast<double>(log.episodes())},
                                   {"return", log.recent_return()}});
  return metrics;
}

void StepLearner::act(Rows<const double> observations, Rows<double> actions) {
  if (has_environment_) {
    fail(
        "This agent steps its own environment. Call its policy for actions, or make an agent from "
        "observation_space and action_space to run your own loop.");
  }
  Environment& environment = collector_.environment();
  if (observations.rows < 1 || observations.rows > environment.size()) {
    fail("act was given ", observations.rows, " observations, but num_envs is ", environment.size(),
         ". Set num_envs to the number of environments.");
  }
  environment.spaces().observation.check("observation", observations);
  std::ranges::copy(observations.flat(), environment.data().observations[0]);
  collector_.act(*rule_, observations.rows);
  std::ranges::copy(environment.data().actions.slice({0, observations.rows}).flat(), actions.data);
  awaited_ = observations.rows;
}

Metrics StepLearner::observe(std::span<const double> rewards, Rows<const double> next_observations,
                             std::span<const std::uint8_t> outcomes) {
  if (awaited_ == 0) fail("observe has no action to go with. Call act before each observe.");
  if (std::ssize(rewards) != awaited_ || next_observations.rows != awaited_ ||
      std::ssize(outcomes) != awaited_) {
    fail("observe needs a reward, an observation and flags for each of the ", awaited_,
         " actions of the latest act.");
  }
  Environment& environment = collector_.environment();
  environment.spaces().observation.check("next_observation", next_observations);
  static const Space kAnyNumber = Space::box({0}, {0});
  kAnyNumber.check("reward", {rewards.data(), awaited_, 1});

  StepData& data = environment.data();
  std::ranges::copy(rewards, data.rewards.begin());
  std::ranges::copy(next_observations.flat(), data.next_observations[0]);
  std::ranges::copy(outcomes, data.outcomes.begin());
  collector_.observe(*rule_, std::exchange(awaited_, 0));
  return updates_itself_ && update_due() ? update() : Metrics();
}

void StepLearner::persist(const Archive& archive) {
  rule_->persist(archive);
  collector_.persist(archive / "collector");
  archive.value("iteration_start", iteration_start_);
  archive.value("awaited", awaited_);
  archive.require(0 <= awaited_ && awaited_ <= collector_.environment().size(), "awaited");
}

}  // namespace policysearch
