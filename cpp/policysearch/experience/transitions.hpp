// Steps of experience, one to a row, in the order in which they happened.
#pragma once

#include "policysearch/env/environment.hpp"

namespace policysearch {

struct Transitions {
  explicit Transitions(const Spaces& spaces);

  Table<double> observations;
  Table<float> actions;  // in the policy's own units, and unclipped
  Table<float> log_probs;
  Table<double> rewards;
  Table<double> next_observations;
  Table<std::uint8_t> outcomes;

  Index size() const { return outcomes.rows(); }
  void resize(Index size);
  // Overwrites the rows from `at` on. `source` may be this, if the rows move up.
  void copy(const Transitions& source, Range rows, Index at);
  void copy_step(const Transitions& source, Index row, Index at);
  // The number of rows up to the end of the last episode that ended.
  Index complete_size() const;
  void list_episodes(std::vector<Range>& episodes) const;

  static double bytes_per_row(const Spaces& spaces);
  void persist(const Archive& archive);

 private:
  template <class Visit>
  static void for_each_table(const Visit& visit);
};

}  // namespace policysearch
