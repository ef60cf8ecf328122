#include "policysearch/env/reward.hpp"

#include <cmath>
#include <numeric>

#include "policysearch/base/error.hpp"

namespace policysearch {
namespace {

std::vector<double> one_for_each(std::vector<double> values, Index size, std::string_view name) {
  if (values.size() == 1) values.resize(size, values.front());
  if (std::ssize(values) != size)
    fail("The reward needs one ", name, " or ", size, ", but has ", values.size(), ".");
  return values;
}

// One row for each observation, and two for an angle.
Table<double> on_circles(const std::vector<double>& scales, Chosen angles) {
  const Index size = std::ssize(scales), count = std::ssize(angles);
  Table<double> matrix(size + count, size + 2 * count);
  for (Index k = 0, row = 0; k < size; ++k) {
    const Index angle = std::ranges::find(angles, k) - angles.begin();
    matrix[row++][angle < count ? size + 2 * angle : k] = scales[k];
    if (angle < count) matrix[row++][size + 2 * angle + 1] = scales[k];
  }
  return matrix;
}

}  // namespace

Reward::Gaps Reward::gaps(Index observations, Chosen angles) const {
  const Index width = observations + 2 * std::ssize(angles), rows = projection.rows();
  if (rows > 0 && projection.columns() != observations && projection.columns() != width) {
    fail("The reward's projection has ", projection.columns(), " columns. It needs ", observations,
         " for the observation, and then may have a sine's and a cosine's for each of the ",
         angles.size(), " angles.");
  }
  const bool is_observation = std::ssize(goal) == observations;
  if (!is_observation && (rows == 0 || std::ssize(goal) != rows)) {
    fail("The reward's goal must be an observation of ", observations, " numbers",
         rows > 0 ? ", or one number for each row of the projection" : "", ", but has ",
         goal.size(), ".");
  }
  const std::vector<double> factors =
      one_for_each(scales, rows > 0 ? rows : observations, saturates != 0 ? "width" : "weight");
  Gaps gaps{rows > 0 ? Table<double>(rows, width) : on_circles(factors, angles), {}};
  for (Index i = 0; i < rows; ++i) {
    for (Index k = 0; k < projection.columns(); ++k)
      gaps.matrix[i][k] = factors[i] * projection[i][k];
  }
  std::vector<double> target = goal;
  for (const Index angle : is_observation ? angles : Chosen())
    target.insert(target.end(), {std::sin(goal[angle]), std::cos(goal[angle])});
  for (Index i = 0; i < gaps.matrix.rows(); ++i) {
    gaps.offset.push_back(
        is_observation ? -std::inner_product(target.begin(), target.end(), gaps.matrix[i], 0.0)
                       : -factors[i] * goal[i]);
  }
  return gaps;
}

std::vector<double> Reward::scales_of_actions(Index actions) const {
  return one_for_each(action_scales, actions, "action weight");
}

void Reward::persist(const Archive& archive) {
  archive.value("saturates", saturates);
  archive.growing("goal", goal);
  archive.growing("scales", scales);
  archive.growing("action_scales", action_scales);
  Index columns = projection.columns();
  archive.value("columns", columns);
  archive.require(columns > 0 && columns < Index{1} << 30U, "columns");
  if (archive.is_reading()) projection = Table<double>(0, columns);
  archive.growing("projection", projection);
}

}  // namespace policysearch
