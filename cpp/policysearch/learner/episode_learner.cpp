#include "policysearch/learner/episode_learner.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/statistics.hpp"

namespace policysearch {
namespace {

double* new_row(Table<double>& table) {
  table.resize(table.rows() + 1);
  return table[table.rows() - 1];
}

}  // namespace

EpisodeLearner::EpisodeLearner(const Algorithm& algorithm, const Setup& setup, Options resolved,
                               const EpisodeRuleOptions& options, std::unique_ptr<EpisodeRule> rule)
    : Learner(algorithm, setup, std::move(resolved)),
      rule_(std::move(rule)),
      options_(options),
      collector_(make_environment(setup.problem, options.num_envs),
                 derive_seed(setup.seed, Purpose::kTraining)),
      has_environment_(setup.problem.make),
      draws_(options.num_envs) {
  abandon_episodes();
}

Metrics EpisodeLearner::iterate() {
  if (!has_environment_) {
    fail(
        "This agent has no environment to learn in. Give env= when you make or load it, or run "
        "your own loop with add_episode and update.");
  }
  rule_->require_ready();
  collector_.finish(*this, pool());
  const Index repeats = options_.episodes_per_start;
  for (keep_finished(); std::ssize(finished_) < options_.episodes_per_update; keep_finished()) {
    poll_interrupt();
    const Index done = std::ssize(finished_);
    const Index count = std::min(options_.episodes_per_update - done, options_.num_envs);
    if (repeats == 1) {
      collector_.run_episodes(*this, count, options_.max_steps, pool());
    } else {
      collector_.run_scenario(*this, std::min(count, repeats - done % repeats),
                              earlier_starts_ + done / repeats, options_.max_steps, pool());
    }
  }
  return update();
}

Metrics EpisodeLearner::update() {
  if (finished_.empty() && !rule_->has_episodes()) return {};
  rule_->require_ready();
  Metrics metrics = rule_->update(finished_, pool());
  earlier_starts_ += ceil_div(std::ssize(finished_), options_.episodes_per_start);
  finished_.clear();
  EpisodeLog& log = collector_.log();
  metrics.insert(metrics.begin(),
                 {{"steps", static_cast<double>(steps())},
                  {"episodes", static_cast<double>(log.episodes() + added_episodes_)},
                  {"return", log.recent_return()}});
  return metrics;
}

void EpisodeLearner::add_episode(Rows<const double> observations, Rows<const double> actions) {
  if (has_environment_) {
    fail(
        "This agent steps its own environment. Make one from observation_space and action_space to "
        "add your own episodes.");
  }
  const Spaces& spaces = collector_.environment().spaces();
  spaces.observation.check("observation", observations);
  spaces.action.check("action", actions);
  if (actions.rows < 1 || observations.rows != actions.rows + 1) {
    fail("An episode has at least one action and one observation more, but this has ",
         observations.rows, " observations and ", actions.rows,
         " actions. Include the observation after the last action.");
  }
  require_moderate(observations, "observations");
  require_moderate(actions, "actions");
  Episode episode(spaces, 0);
  episode.observations.append(observations);
  episode.actions.append(actions);
  finished_.push_back(std::move(episode));
  added_steps_ += actions.rows;
  ++added_episodes_;
}

void EpisodeLearner::record(Index index, const double* observation) {
  Episode& episode = running_[index];
  copy_row(observation, episode.observations.columns(), new_row(episode.observations));
  if (episode.states.columns() > 0)
    collector_.environment().read_state(index, new_row(episode.states));
}

void EpisodeLearner::act(Range environments, StepData& data) {
  for (Index index = environments.begin; index < environments.end; ++index) {
    if (running_[index].observations.rows() == 0) record(index, data.observations[index]);
  }
  const Draws draws{seed(), 0, draws_.data()};
  policy().sample(data.observations.slice(environments), draws.from(environments.begin),
                  data.actions.slice(environments));
}

void EpisodeLearner::observe(Range environments, const StepData& data) {
  for (Index index = environments.begin; index < environments.end; ++index) {
    if (data.outcomes[index] == kIdle) continue;
    copy_row(data.actions[index], data.actions.columns(), new_row(running_[index].actions));
    record(index, data.next_observations[index]);
    ++draws_[index];
  }
}

void EpisodeLearner::abandon_episodes() {
  Environment& environment = collector_.environment();
  running_.assign(environment.size(), Episode(environment.spaces(), environment.state_size()));
}

void EpisodeLearner::keep_finished() {
  for (Episode& episode : running_) {
    if (episode.steps() > 0) finished_.push_back(std::move(episode));
  }
  abandon_episodes();
}

void EpisodeLearner::persist(const Archive& archive) {
  rule_->persist(archive);
  collector_.persist(archive / "collector");
  const Spaces& spaces = collector_.environment().spaces();
  persist_episodes(archive / "running", spaces, running_);
  archive.require(std::ssize(running_) == options_.num_envs, "running.shapes");
  persist_episodes(archive / "finished", spaces, finished_);
  archive.fixed("draws", draws_);
  archive.value("earlier_starts", earlier_starts_);
  archive.value("added_steps", added_steps_);
  archive.value("added_episodes", added_episodes_);
}

}  // namespace policysearch
