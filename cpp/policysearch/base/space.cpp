#include "policysearch/base/space.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/base/statistics.hpp"

namespace policysearch {
namespace {

constexpr double kNoBound = 1e18;       // below the largest 64-bit integer
constexpr double kMaxCategories = 1e7;  // each is a feature or an output

}  // namespace

Space Space::box(std::vector<double> low, std::vector<double> high) {
  std::vector<Kind> kinds(low.size(), kReal);
  return {std::move(low), std::move(high), std::move(kinds)};
}

Space Space::discrete(Index count, Index start) {
  return {{static_cast<double>(start)}, {static_cast<double>(start + count - 1)}, {kCategory}};
}

bool Space::has_categories() const { return std::ranges::find(kinds, kCategory) != kinds.end(); }
bool Space::bounded_below(Index column) const { return low[column] > -kNoBound; }
bool Space::bounded_above(Index column) const { return high[column] < kNoBound; }

Index Space::first_invalid(Rows<const double> rows) const {
  if (!all_finite(rows.flat())) {
    return std::ranges::find_if(rows.flat(), [](double x) { return !std::isfinite(x); }) -
           rows.flat().begin();
  }
  for (Index column = 0; column < size(); ++column) {
    if (!is_category(column)) continue;
    const auto invalid = [&, least = low[column], most = high[column]](Index row) {
      const double value = rows[row][column];
      return std::nearbyint(std::clamp(value, least, most)) != value;
    };
    Index count = 0;  // counting first lets the common case run without branches
    for (Index row = 0; row < rows.rows; ++row) count += invalid(row) ? 1 : 0;
    for (Index row = 0; count > 0; ++row) {
      if (invalid(row)) return row * size() + column;
    }
  }
  return -1;
}

std::string Space::complaint(std::string_view name, Rows<const double> rows, Index invalid) const {
  const Index column = invalid % size();
  const double value = rows.data[invalid];
  const std::string subject = size() == 1 ? message(name) : message(name, "[", column, "]");
  if (std::isnan(value)) return subject + " is NaN";
  if (std::isinf(value)) return subject + " is infinite";
  return message(subject, " is ", value, ", where the space has the whole numbers from ",
                 low[column], " to ", high[column]);
}

void Space::check(std::string_view name, Rows<const double> rows) const {
  if (rows.columns != size()) {
    fail("Each ", name, " must have ", size(), " numbers, but has ", rows.columns, ".");
  }
  if (const Index invalid = first_invalid(rows); invalid >= 0) {
    const std::string where = rows.rows > 1 ? message("In row ", invalid / size(), ", ") : "The ";
    fail(where, complaint(name, rows, invalid), ". Give finite values that belong to the space.");
  }
}

std::string Space::describe() const {
  constexpr Index kShown = 6;
  std::vector<std::string> columns;
  for (Index column = 0; column < std::min(size(), kShown); ++column) {
    columns.push_back(is_category(column) ? message("{", low[column], "..", high[column], "}")
                                          : message("[", low[column], ", ", high[column], "]"));
  }
  return message(size(), size() == 1 ? " value in " : " values in ", join(columns, " x "),
                 size() > kShown ? " x ..." : "", keys.empty() ? "" : " under the keys ", keys);
}

void Space::validate() const {
  if (kinds.empty() || low.size() != kinds.size() || high.size() != kinds.size()) {
    fail("A space needs at least one value, with a lower and an upper bound for each.");
  }
  double total = 0;
  for (Index column = 0; column < size(); ++column) {
    if (!(low[column] <= high[column]) || kinds[column] > kCategory) {
      fail("Value ", column, " of a space has the bounds (", low[column], ", ", high[column],
           "). Put the lower bound first.");
    }
    if (is_category(column)) total += high[column] - low[column] + 1;
  }
  if (!(total <= kMaxCategories)) {
    fail("A space has ", total, " categories, and the limit is ", kMaxCategories,
         ". Describe it by a Box, or by a MultiDiscrete of smaller parts.");
  }
}

void Space::persist(const Archive& archive) {
  archive.growing("low", low);
  archive.growing("high", high);
  archive.growing("kinds", kinds);
  archive.text("layout", layout);
  archive.text("keys", keys);
  archive.value("item_size", item_size);
  validate();
}

void Spaces::require_match(const Spaces& other, std::string_view owner) const {
  const auto compare = [&](const Space& ours, const Space& theirs, bool actions) {
    bool same = ours.size() == theirs.size() && ours.keys == theirs.keys;
    for (Index column = 0; same && column < ours.size(); ++column) {
      // Bounds on real observations only describe; any others change what a number means.
      const auto equal = [](double a, double b) {
        return static_cast<float>(a) == static_cast<float>(b);
      };
      same = ours.is_category(column) == theirs.is_category(column) &&
             ((!actions && !ours.is_category(column)) ||
              (equal(ours.low[column], theirs.low[column]) &&
               equal(ours.high[column], theirs.high[column])));
    }
    if (same) return;
    const char* name = actions ? "action" : "observation";
    fail("The ", name, " space of ", owner, " has ", ours.describe(),
         ", but the environment's has ", theirs.describe(),
         ". Use the environment that it was made for.");
  };
  compare(observation, other.observation, false);
  compare(action, other.action, true);
}

void Spaces::persist(const Archive& archive) {
  observation.persist(archive / "observation_space");
  action.persist(archive / "action_space");
}

}  // namespace policysearch
