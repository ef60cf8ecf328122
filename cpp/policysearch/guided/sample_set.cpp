#include "policysearch/guided/sample_set.hpp"

#include <cmath>
#include <numbers>

namespace policysearch {

SampleSet::SampleSet(const Spaces& spaces, Index states)
    : start(states),
      lessons(spaces),
      observations(0, spaces.observation.size()),
      actions(0, spaces.action.size()) {}

// The guide's mean teaches what its samples would, without their noise.
void SampleSet::add_lessons(const Guide& guide, const Rollouts& samples,
                            const PolicyAtPoints& policy) {
  std::vector<double> target(actions.columns());
  for (Index row = 0; row < samples.actions.rows(); ++row) {
    const Index t = row / samples.count();
    guide.mean(t, samples.points[row], target.data());
    guide.teach(t, samples.observations[row], target.data(), policy, lessons);
  }
}

void SampleSet::add_trajectories(const Guide& guide, const Rollouts& of_guide, const Policy& policy,
                                 const Rollouts& of_policy) {
  for (const Rollouts* samples : {&of_guide, &of_policy}) {
    std::vector<double> log_probs(samples->actions.rows());
    policy.log_prob(samples->observations.view(), samples->actions.view(), log_probs.data());
    for (Index i = 0; i < samples->count(); ++i, ++count) {
      double by_guide = 0, by_policy = 0;
      for (Index t = 0; t < samples->costs.columns(); ++t) {
        const Range row{t * samples->count() + i, t * samples->count() + i + 1};
        observations.append(samples->observations.slice(row));
        actions.resize(actions.rows() + 1);
        const Rows<float> own = actions.slice({actions.rows() - 1, actions.rows()});
        policy.action_map().to_own(samples->actions.slice(row), own);
        rewards.push_back(-samples->costs[i][t]);
        const double volume = policy.action_map().log_volume(own.data);
        by_guide +=
            guide.log_density(t, samples->points[row.begin], samples->actions[row.begin]) + volume;
        by_policy += log_probs[row.begin] + volume;
        log_q.push_back(std::max(by_guide, by_policy) +
                        std::log1p(std::exp(-std::abs(by_guide - by_policy))) - std::numbers::ln2);
      }
    }
  }
}

void SampleSet::persist(const Archive& archive) {
  archive.fixed("start", start);
  lessons.persist(archive / "lessons");
  archive.value("count", count);
  archive.growing("observations", observations);
  archive.growing("actions", actions);
  rewards.resize(actions.rows());
  log_q.resize(actions.rows());
  archive.fixed("rewards", rewards);
  archive.fixed("log_q", log_q);
  archive.require(observations.rows() == actions.rows() &&
                      (count == 0 || (count > 0 && actions.rows() % count == 0)),
                  "count");
}

}  // namespace policysearch
