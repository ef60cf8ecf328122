#include "policysearch/env/dynamics.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"

namespace policysearch {
namespace {

constexpr Index kAtOnce = 64;
// About the third and fourth roots of the rounding error, for first and second differences.
constexpr double kFirstStep = 0x1p-17;
constexpr double kSecondStep = 0x1p-13;

double step_at(double value, double share) { return share * std::max(1.0, std::abs(value)); }

// A copy of some points that can be moved along their axes.
class Probe : public ScratchRows {
 public:
  explicit Probe(Rows<const double> points)
      : ScratchRows(points.rows, points.columns), points_(points) {
    std::ranges::copy(points.flat(), data);
  }
  void move(Index axis, double share, double fixed = 0) const {
    for (Index row = 0; row < rows; ++row)
      (*this)[row][axis] = points_[row][axis] + step_at(points_[row][axis], share) + fixed;
  }

 private:
  Rows<const double> points_;
};

// (f(++) - f(+i) - f(+j) + 2 f - f(-i) - f(-j) + f(--)) / (2 hᵢ hⱼ), which shares most of its
// evaluations with the diagonal.
void second_differences(const Cost& cost, const Stretch& stretch, Index inputs,
                        Rows<double> hessians) {
  const Index size = cost.dimensions().size();
  const Rows<const double> points = stretch.points;
  const Probe probe(points);
  const ScratchRows values(inputs + 4, points.rows);
  double* middle = values[inputs];
  double* along_both = values[inputs + 1];
  cost.evaluate(stretch, middle);
  const auto second_difference = [&](Index i, Index j, double* result) {
    for (const int side : {0, 1}) {
      for (const Index axis : {i, j}) probe.move(axis, side == 0 ? kSecondStep : -kSecondStep);
      cost.evaluate({probe, stretch.first, stretch.terminal}, values[inputs + 2 + side]);
    }
    for (const Index axis : {i, j}) probe.move(axis, 0);
    for (Index row = 0; row < points.rows; ++row)
      result[row] =
          (values[inputs + 2][row] - middle[row]) + (values[inputs + 3][row] - middle[row]);
  };
  for (Index i = 0; i < inputs; ++i) {
    poll_interrupt();
    for (Index j = i; j >= 0; --j) {
      second_difference(i, j, j == i ? values[i] : along_both);
      for (Index row = 0; row < points.rows; ++row) {
        const double area =
            step_at(points[row][i], kSecondStep) * step_at(points[row][j], kSecondStep);
        const double bend =
            j == i ? values[i][row] : (along_both[row] - values[i][row] - values[j][row]) / 2;
        hessians[row * size + i][j] = hessians[row * size + j][i] = bend / area;
      }
    }
  }
}

}  // namespace

void differentiate(PointFunction function, Index inputs, Index outputs, Rows<const double> points,
                   Rows<double> jacobians, std::span<const double> steps) {
  const double share = steps.empty() ? kFirstStep : 0;
  for (Index piece = 0; piece * kAtOnce < points.rows; ++piece) {
    const Range rows = Range{0, points.rows}.piece(piece, kAtOnce);
    const Probe probe(points.slice(rows));
    const ScratchRows above(rows.size(), padded(outputs));
    const ScratchRows below(rows.size(), padded(outputs));
    for (Index i = 0; i < inputs; ++i) {
      const double fixed = steps.empty() ? 0 : steps[i];
      probe.move(i, share, fixed);
      function(probe, above);
      probe.move(i, -share, -fixed);
      function(probe, below);
      probe.move(i, 0);
      for (Index row = 0; row < rows.size(); ++row) {
        const double scale = 0.5 / (step_at(probe[row][i], share) + fixed);
        for (Index k = 0; k < outputs; ++k)
          jacobians[(rows.begin + row) * outputs + k][i] = scale * (above[row][k] - below[row][k]);
      }
    }
  }
}

Dynamics::Dynamics(Dimensions dimensions, Traits traits)
    : dimensions_(dimensions), traits_(traits) {
  if (dimensions.states < 1 || dimensions.controls < 1)
    fail("There must be at least one state and one control.");
}

void Dynamics::linearize(Rows<const double> points, Rows<double> jacobians) const {
  differentiate([this](Rows<const double> at, Rows<double> next) { step(at, next); },
                dimensions_.size(), dimensions_.states, points, jacobians);
}

void Cost::expand(const Stretch& stretch, Rows<double> gradients, Rows<double> hessians) const {
  const Index size = dimensions_.size();
  const Index inputs = stretch.terminal ? dimensions_.states : size;
  std::ranges::fill(gradients.flat(), 0);
  std::ranges::fill(hessians.flat(), 0);
  for (Index piece = 0; piece * kAtOnce < stretch.points.rows; ++piece) {
    const Range rows = Range{0, stretch.points.rows}.piece(piece, kAtOnce);
    const Index first = stretch.first + rows.begin;
    const auto value = [&](Rows<const double> at, Rows<double> results) {
      std::array<double, kAtOnce> values{};
      evaluate({at, first, stretch.terminal}, values.data());
      for (Index row = 0; row < at.rows; ++row) *results[row] = values[row];
    };
    differentiate(value, inputs, 1, stretch.points.slice(rows), gradients.slice(rows));
    if (const Index end = std::min(rows.end, hessians.rows / size); end > rows.begin) {
      second_differences(*this, {stretch.points.slice({rows.begin, end}), first, stretch.terminal},
                         inputs, hessians.slice({rows.begin * size, end * size}));
    }
  }
}

}  // namespace policysearch
