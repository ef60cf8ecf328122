#include "policysearch/experience/transitions.hpp"

namespace policysearch {

Transitions::Transitions(const Spaces& spaces)
    : observations(0, spaces.observation.size()),
      actions(0, spaces.action.size()),
      next_observations(0, spaces.observation.size()) {}

template <class Visit>
void Transitions::for_each_table(const Visit& visit) {
  visit("observations", &Transitions::observations);
  visit("actions", &Transitions::actions);
  visit("log_probs", &Transitions::log_probs);
  visit("rewards", &Transitions::rewards);
  visit("next_observations", &Transitions::next_observations);
  visit("outcomes", &Transitions::outcomes);  // last, so that size() is right if memory runs out
}

void Transitions::resize(Index size) {
  for_each_table([&](const char*, auto table) { (this->*table).resize(size); });
}

void Transitions::copy(const Transitions& source, Range rows, Index at) {
  if (&source == this && rows.begin == at) return;
  for_each_table([&](const char*, auto table) {
    std::ranges::copy((source.*table).slice(rows).flat(), (this->*table)[at]);
  });
}

void Transitions::copy_step(const Transitions& source, Index row, Index at) {
  for_each_table([&](const char*, auto table) {
    copy_row((source.*table)[row], (source.*table).columns(), (this->*table)[at]);
  });
}

Index Transitions::complete_size() const {
  Index rows = size();
  while (rows > 0 && *outcomes[rows - 1] == kRunning) --rows;
  return rows;
}

void Transitions::list_episodes(std::vector<Range>& episodes) const {
  episodes.clear();
  for (Index row = 0, begin = 0; row < size(); ++row) {
    if (*outcomes[row] != kRunning) episodes.push_back({std::exchange(begin, row + 1), row + 1});
  }
}

double Transitions::bytes_per_row(const Spaces& spaces) {
  return static_cast<double>(16 * spaces.observation.size() + 4 * spaces.action.size() + 13);
}

void Transitions::persist(const Archive& archive) {
  for_each_table([&](const char* name, auto table) { archive.growing(name, this->*table); });
  for_each_table([&](const char* name, auto table) {
    archive.require((this->*table).rows() == size(), name);
  });
}

}  // namespace policysearch
