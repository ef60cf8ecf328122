#include "policysearch/experience/rollout.hpp"

namespace policysearch {

Rollout::Rollout(const Spaces& spaces, Index count, std::uint64_t seed,
                 const Collection& collection)
    : spaces_(spaces),
      whole_episodes_(collection.whole_episodes),
      explorer_(spaces, count, seed, collection.noise_correlation),
      traces_(count, Trace{Transitions(spaces)}) {}

void Rollout::observe(Range environments, const StepData& data) {
  const Index observation_size = spaces_.observation.size();
  const Index action_size = spaces_.action.size();
  for (Index index = environments.begin; index < environments.end; ++index) {
    const std::uint8_t outcome = data.outcomes[index];
    if (outcome == kIdle) {
      explorer_.take_back(index);
      continue;
    }
    Transitions& steps = traces_[index].steps;
    const Index row = steps.size();
    steps.resize(row + 1);
    copy_row(explorer_.observation(index), observation_size, steps.observations[row]);
    copy_row(explorer_.action(index), action_size, steps.actions[row]);
    copy_row(data.next_observations[index], observation_size, steps.next_observations[row]);
    *steps.log_probs[row] = explorer_.log_prob(index);
    *steps.rewards[row] = data.rewards[index];
    *steps.outcomes[row] = outcome;
    if (outcome != kRunning) ++traces_[index].episodes;
  }
}

void Rollout::abandon_episodes() {
  for (Trace& trace : traces_) {
    Transitions& steps = trace.steps;
    if (whole_episodes_) {
      steps.resize(steps.complete_size());
    } else if (steps.complete_size() < steps.size()) {
      *steps.outcomes[steps.size() - 1] = kTruncated;
    }
  }
}

Index Rollout::ready(const Trace& trace) const {
  return whole_episodes_ ? trace.steps.complete_size() : trace.steps.size();
}

Index Rollout::steps() const {
  Index total = 0;
  for (const Trace& trace : traces_) total += ready(trace) - trace.taken;
  return total;
}

Index Rollout::episodes() const {
  Index total = 0;
  for (const Trace& trace : traces_) total += trace.episodes;
  return total;
}

void Rollout::gather(Transitions& batch) const {
  batch.resize(steps());
  Index end = 0;
  for (const Trace& trace : traces_) {
    const Index count = ready(trace);
    batch.copy(trace.steps, {0, count}, end);
    end += count;
    if (count > 0 && *batch.outcomes[end - 1] == kRunning) *batch.outcomes[end - 1] = kTruncated;
  }
}

void Rollout::clear() {
  for (Trace& trace : traces_) {
    const Range rest{ready(trace), trace.steps.size()};
    trace.steps.copy(trace.steps, rest, 0);
    trace.steps.resize(rest.size());
    trace.episodes = 0;
  }
}

bool Rollout::take(Transitions& steps, std::vector<Index>& environments) {
  environments.clear();
  if (whole_episodes_) {
    gather(steps);
    clear();
    return steps.size() > 0;
  }
  for (Index index = 0; index < std::ssize(traces_); ++index) {
    if (traces_[index].steps.size() > 0) environments.push_back(index);
  }
  if (environments.empty()) return false;
  steps.resize(std::ssize(environments));
  for (Index row = 0; const Index index : environments) {
    Trace& trace = traces_[index];
    steps.copy_step(trace.steps, trace.taken++, row);
    if (*steps.outcomes[row++] != kRunning && trace.episodes > 0) --trace.episodes;
    if (trace.taken == trace.steps.size()) trace.steps.resize(trace.taken = 0);
  }
  return true;
}

void Rollout::persist(const Archive& archive) {
  explorer_.persist(archive / "explorer");
  Transitions all(spaces_);
  Table<Index> counts(std::ssize(traces_), 2);
  for (Index index = 0; const auto& [steps, episodes, taken] : traces_) {
    const Range kept{taken, steps.size()};
    all.resize(all.size() + kept.size());
    all.copy(steps, kept, all.size() - kept.size());
    counts[index][0] = kept.size();
    counts[index++][1] = episodes;
  }
  all.persist(archive);
  archive.fixed("counts", counts.flat());
  if (!archive.is_reading()) return;
  for (Index index = 0, begin = 0; auto& [steps, episodes, taken] : traces_) {
    taken = 0;
    const Index count = counts[index][0];
    episodes = counts[index++][1];
    archive.require(0 <= episodes && episodes <= count && count <= all.size() - begin, "counts");
    steps.resize(count);
    steps.copy(all, {begin, begin + count}, 0);
    begin += count;
  }
}

}  // namespace policysearch
