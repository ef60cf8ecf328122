// A rule that learns from whole episodes, through a model of them. It never steps an environment.
#pragma once

#include "policysearch/learner/learner.hpp"

namespace policysearch {

struct Episode {
  Table<double> observations;  // one more than there are actions
  Table<double> actions;       // as they were applied
  Table<double> states;        // like the observations; or no rows, if the state is hidden

  Episode(const Spaces& spaces, Index state_size)
      : observations(0, spaces.observation.size()),
        actions(0, spaces.action.size()),
        states(0, state_size) {}
  Index steps() const { return actions.rows(); }
};

// For a list whose entries may be empty, and have these spaces.
void persist_episodes(const Archive& archive, const Spaces& spaces, std::vector<Episode>& episodes);

// A model of the dynamics needs them.
void require_continuous_observations(const Spaces& spaces, std::string_view algorithm);

struct EpisodeRuleOptions {
  Index num_envs = 16;
  std::optional<Index> max_steps;
  Index episodes_per_update = 16;
  Index episodes_per_start = 1;  // declared by the rules that gain from repeating a start

  void declare(OptionTable& table);
};

class EpisodeRule {
 public:
  virtual ~EpisodeRule() = default;

  // Throws unless it has what it needs for an update, so that no episode is run in vain.
  virtual void require_ready() const = 0;
  // Whether it has kept some, from which an update can learn more without a new one.
  virtual bool has_episodes() const { return false; }
  // Consecutive episodes share a start, episodes_per_start at a time. If it throws, all that was
  // learned before stands.
  virtual Metrics update(std::span<const Episode> episodes, ThreadPool& pool) = 0;
  // Its samples explore.
  virtual const Policy& policy() const = 0;
  virtual void persist(const Archive& archive) = 0;
};

}  // namespace policysearch
