// Observations and actions are flat rows of doubles. A Space says what each column may hold.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "policysearch/base/state.hpp"

namespace policysearch {

struct Space {
  // Integers are ordered quantities; categories are labels from `low` to `high`.
  enum Kind : std::uint8_t { kReal, kInteger, kCategory };

  std::vector<double> low;
  std::vector<double> high;
  std::vector<Kind> kinds;
  // How the columns nest into arrays and dictionaries, as JSON. The core only carries it along;
  // empty means a flat array.
  std::string layout = {};
  // The keys that lead to its parts, if it is nested. Spaces with other keys do not match.
  std::string keys = {};
  // The narrowest type that holds every value: 1 for bytes, 4 for floats, 8 for doubles.
  Index item_size = 8;

  static Space box(std::vector<double> low, std::vector<double> high);
  static Space discrete(Index count, Index start = 0);

  Index size() const { return std::ssize(kinds); }
  bool is_category(Index column) const { return kinds[column] == kCategory; }
  Index categories(Index column) const {
    return static_cast<Index>(high[column] - low[column]) + 1;
  }
  bool has_categories() const;
  // A bound such as the largest float stands for no bound.
  bool bounded_below(Index column) const;
  bool bounded_above(Index column) const;
  bool bounded(Index column) const { return bounded_below(column) && bounded_above(column); }

  // The flat index of the first value that is not finite, or not one of its column's categories;
  // -1 if all are sound. Real values may lie outside the bounds, as they often do in practice.
  Index first_invalid(Rows<const double> rows) const;
  // What is wrong with that value, such as "observation[2] is nan".
  std::string complaint(std::string_view name, Rows<const double> rows, Index invalid) const;
  // Throws std::invalid_argument for rows of the wrong width or with an invalid value.
  void check(std::string_view name, Rows<const double> rows) const;

  std::string describe() const;
  void validate() const;
  void persist(const Archive& archive);
};

// The two spaces of a problem.
struct Spaces {
  Space observation;
  Space action;

  // Those of a search that has no policy.
  bool empty() const { return observation.size() == 0; }

  // Throws unless what was made for these spaces, called `owner`, suits `other`.
  void require_match(const Spaces& other, std::string_view owner) const;
  void persist(const Archive& archive);
};

}  // namespace policysearch
