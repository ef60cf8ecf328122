#include "policysearch/learner/episode_rule.hpp"

#include "policysearch/base/error.hpp"

namespace policysearch {

void require_continuous_observations(const Spaces& spaces, std::string_view algorithm) {
  if (spaces.observation.has_categories())
    fail(algorithm, " needs continuous observations, but some are discrete. Use PPO.");
}

void EpisodeRuleOptions::declare(OptionTable& table) {
  declare_num_envs(table, num_envs);
  declare_max_steps(table, max_steps);
  table.add("episodes_per_update", &episodes_per_update, kCount, "Episodes in each update.");
}

void persist_episodes(const Archive& archive, const Spaces& spaces,
                      std::vector<Episode>& episodes) {
  Table<Index> shapes(std::ssize(episodes), 2);
  for (Index i = 0; const Episode& episode : episodes) {
    shapes[i][0] = episode.observations.rows();
    shapes[i++][1] = episode.states.columns();
  }
  archive.growing("shapes", shapes);
  if (archive.is_reading()) episodes.clear();
  for (Index i = 0; i < shapes.rows(); ++i) {
    archive.require(shapes[i][1] >= 0, "shapes");
    Episode& episode =
        archive.is_reading() ? episodes.emplace_back(spaces, shapes[i][1]) : episodes[i];
    if (shapes[i][0] == 0) continue;
    const Archive own = archive / std::to_string(i);
    own.growing("observations", episode.observations);
    own.growing("actions", episode.actions);
    if (shapes[i][1] > 0) own.growing("states", episode.states);
    const Index points = episode.steps() + 1;
    own.require(episode.observations.rows() == points &&
                    (shapes[i][1] == 0 || episode.states.rows() == points),
                "actions");
  }
}

}  // namespace policysearch
