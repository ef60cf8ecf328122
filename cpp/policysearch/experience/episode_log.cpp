#include "policysearch/experience/episode_log.hpp"

#include <limits>

namespace policysearch {
namespace {

constexpr Index kRecent = 100;

template <class Items>
void keep_recent(Items& items) {
  if (std::ssize(items) > kRecent) items.erase(items.begin(), items.end() - kRecent);
}

// Stores one member of a list of structs as a tensor.
template <class Items, class Item, class T>
void persist_member(const Archive& archive, const std::string& name, Items& items,
                    T Item::* member) {
  std::vector<T> values;
  values.reserve(items.size());
  for (const Item& item : items) values.push_back(item.*member);
  archive.fixed(name, values);
  for (std::size_t i = 0; i < items.size(); ++i) items[i].*member = values[i];
}

}  // namespace

EpisodeLog::EpisodeLog(Index count) : latest_(count), packets_(ceil_div(count, kMaxLanes)) {}

void EpisodeLog::record(Range environments, const StepData& data, Index tick) {
  Tally& tally = packets_[environments.begin / kMaxLanes];
  Index steps = 0;
  for (Index index = environments.begin; index < environments.end; ++index) {
    const std::uint8_t outcome = data.outcomes[index];
    if (outcome == kIdle) continue;
    Episode& episode = latest_[index];
    if (episode.outcome != kRunning) episode = {};
    episode = {episode.total_reward + data.rewards[index], episode.length + 1, outcome};
    ++steps;
    if (outcome == kRunning) continue;
    ++tally.episodes;
    tally.endings.push_back({tick, index, episode.total_reward});
  }
  tally.steps += steps;
  if (std::ssize(tally.endings) > 4 * kRecent) keep_recent(tally.endings);
}

void EpisodeLog::abandon_episodes() { std::ranges::fill(latest_, Episode()); }

Index EpisodeLog::steps() const {
  Index steps = total_.steps;
  for (const Tally& packet : packets_) steps += packet.steps;
  return steps;
}

Index EpisodeLog::episodes() const {
  Index episodes = total_.episodes;
  for (const Tally& packet : packets_) episodes += packet.episodes;
  return episodes;
}

void EpisodeLog::settle() {
  for (Tally& packet : packets_) {
    total_.steps += std::exchange(packet.steps, 0);
    total_.episodes += std::exchange(packet.episodes, 0);
    if (packet.endings.empty()) continue;
    std::vector<Ending> merged(total_.endings.size() + packet.endings.size());
    const auto order = [](const Ending& ending) {
      return std::pair(ending.tick, ending.environment);
    };
    std::ranges::merge(total_.endings, packet.endings, merged.begin(), {}, order, order);
    keep_recent(merged);
    total_.endings = std::move(merged);
    packet.endings.clear();
  }
}

double EpisodeLog::recent_return() {
  settle();
  if (total_.endings.empty()) return std::numeric_limits<double>::quiet_NaN();
  double sum = 0;
  for (const Ending& ending : total_.endings) sum += ending.total_reward;
  return sum / static_cast<double>(total_.endings.size());
}

void EpisodeLog::persist(const Archive& archive) {
  settle();
  archive.value("steps", total_.steps);
  archive.value("episodes", total_.episodes);
  archive.require(0 <= total_.episodes && total_.episodes <= total_.steps, "episodes");
  total_.endings.resize(std::min(total_.episodes, kRecent));
  persist_member(archive, "recent.ticks", total_.endings, &Ending::tick);
  persist_member(archive, "recent.environments", total_.endings, &Ending::environment);
  persist_member(archive, "recent.returns", total_.endings, &Ending::total_reward);
  persist_member(archive, "latest.returns", latest_, &Episode::total_reward);
  persist_member(archive, "latest.lengths", latest_, &Episode::length);
  persist_member(archive, "latest.outcomes", latest_, &Episode::outcome);
}

}  // namespace policysearch
