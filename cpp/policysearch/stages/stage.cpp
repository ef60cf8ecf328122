#include "policysearch/stages/stage.hpp"

#include "policysearch/base/doubles.hpp"

namespace policysearch {

using namespace simd;

void Stage::forward(const double* parameters, Points& points) const {
  points.wants_variances = points.wants_variances && uncertain();
  points.means.resize(shape_.outputs, points.lanes());
  points.variances.resize(points.wants_variances ? shape_.outputs : 0, points.lanes());
  evaluate(parameters, points);
}

bool Stage::start_slopes(Points& points) const {
  const Index results = points.wants_slopes ? shape_.outputs + points.variances.rows() : 0;
  points.memory.resize(results * shape_.inputs, points.lanes());
  std::ranges::fill(points.memory.flat(), 0);
  return points.wants_slopes;
}

void Stage::backward(const double* /*parameters*/, const Points& points,
                     const Adjoints& adjoints) const {
  for (Index k = 0; k < shape_.inputs; ++k) {
    for (Index lane = 0; lane < points.lanes(); lane += kDoubles) {
      Doubles total = 0;
      for (Index a = 0; a < shape_.outputs; ++a)
        total = fma(load(adjoints.means[a] + lane), load(points.slopes(a, k) + lane), total);
      for (Index a = 0; a < points.variances.rows(); ++a) {
        total = fma(load(adjoints.variances[a] + lane),
                    load(points.slopes(shape_.outputs + a, k) + lane), total);
      }
      store(adjoints.inputs[k] + lane, total);
    }
  }
}

void to_lanes(Rows<const double> rows, Table<double>& lanes) {
  lanes.resize(rows.columns, padded(rows.rows));
  for (Index k = 0; k < rows.columns; ++k) {
    for (Index lane = 0; lane < lanes.columns(); ++lane)
      lanes[k][lane] = rows[std::min(lane, rows.rows - 1)][k];
  }
}

void from_lanes(Rows<const double> lanes, Rows<double> rows) {
  for (Index lane = 0; lane < rows.rows; ++lane) {
    for (Index k = 0; k < lanes.rows; ++k) rows[lane][k] = lanes[k][lane];
  }
}

}  // namespace policysearch
