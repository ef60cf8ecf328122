#include "policysearch/function/primitive.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/base/simd.hpp"

namespace policysearch {
namespace {

constexpr double kFrequency = 12.5;  // √K
constexpr double kPhaseDecay = 8;
constexpr Index kDurations = 3;  // by then it is at rest, to within 10⁻⁹

// What pulls on each response: the bumps, and 1 - x.
void forces(double s, std::span<double> pulls) {
  const Index basis = std::ssize(pulls) - 1;
  const double place = std::min(s, 1.0) * static_cast<double>(basis) - 0.5;
  double total = 0;
  for (Index i = 0; i < basis; ++i) {
    const double distance = place - static_cast<double>(i);
    total += pulls[i] = std::abs(distance) < 6 && s <= 1 ? std::exp(-1.5 * distance * distance) : 0;
  }
  for (double& pull : pulls.first(basis)) pull = total > 0 ? pull / total : 0;
  pulls[basis] = -std::expm1(-kPhaseDecay * s);
}

}  // namespace

PrimitiveBasis::PrimitiveBasis(Index basis) : points_(std::max<Index>(1000, 10 * basis)) {
  if (basis < 1 || basis > kMaxBasis) {
    fail("A movement primitive's basis must be from 1 to ", kMaxBasis, ", but is ", basis, ".");
  }
  const Index size = basis + 1;
  responses_.resize(kDurations * points_ + 1, 3 * size);
  const double step = 1 / static_cast<double>(points_);
  const double fading = std::exp(-kFrequency * step);
  std::vector<double> pulls(size);
  for (Index point = 0; point < responses_.rows(); ++point) {
    double* now = responses_[point];
    forces(static_cast<double>(point) / static_cast<double>(points_), pulls);
    for (Index i = 0; i < size; ++i) {
      now[2 * size + i] = kFrequency * (kFrequency * (pulls[i] - now[i]) - 2 * now[size + i]);
    }
    if (point + 1 == responses_.rows()) break;
    // The exact step of a critically damped spring, under the pull of the step's middle.
    forces((static_cast<double>(point) + 0.5) * step, pulls);
    for (Index i = 0; i < size; ++i) {
      const double gap = now[i] - pulls[i];
      const double rate = now[size + i] + kFrequency * gap;
      responses_[point + 1][i] = pulls[i] + (gap + rate * step) * fading;
      responses_[point + 1][size + i] = (now[size + i] - kFrequency * rate * step) * fading;
    }
  }
}

void PrimitiveBasis::at(double s, Index derivative, std::span<double> responses) const {
  const double place = (s > 0 ? std::min<double>(s, kDurations) : 0) * static_cast<double>(points_);
  const Index point = std::min(static_cast<Index>(place), responses_.rows() - 2);
  const double* before = responses_[point] + derivative * size();
  const double* after = responses_[point + 1] + derivative * size();
  for (Index i = 0; i < size(); ++i) {
    responses[i] = before[i] + (place - static_cast<double>(point)) * (after[i] - before[i]);
  }
}

void PrimitiveBasis::move(Rows<const double> parameters, std::span<const double> times,
                          Index derivative, Rows<double> moved) const {
  std::vector<double> responses(size());
  for (Index row = 0; row < moved.rows; ++row) {
    at(times[row], derivative, responses);
    std::fill_n(moved[row], moved.columns, 0);
    for (Index i = 0; i < size(); ++i) {
      for (Index k = 0; k < moved.columns; ++k) moved[row][k] += responses[i] * parameters[i][k];
    }
  }
}

Table<double> PrimitiveBasis::fit(std::span<const double> times, Rows<const double> moved,
                                  ThreadPool& pool) const {
  constexpr double kRidge = 1e-7;
  const Index basis = size() - 1;
  Table<double> design(moved.rows, basis);
  std::vector<double> by_goal(moved.rows);
  std::vector<double> responses(size());
  for (Index row = 0; row < moved.rows; ++row) {
    at(times[row], 0, responses);
    std::copy_n(responses.begin(), basis, design[row]);
    by_goal[row] = responses.back();
  }
  Table<double> parameters(size(), moved.columns);
  std::vector<double> rest(moved.rows);
  for (Index k = 0; k < moved.columns; ++k) {
    parameters[basis][k] = moved[moved.rows - 1][k];
    for (Index row = 0; row < moved.rows; ++row)
      rest[row] = moved[row][k] - by_goal[row] * parameters[basis][k];
    const std::vector<double> weights = ridge_regression(design.view(), rest, kRidge, pool);
    for (Index i = 0; i < basis; ++i) parameters[i][k] = weights[i];
  }
  return parameters;
}

Primitive::Primitive(Index basis, double duration, std::vector<double> start)
    : Function({1, std::ssize(start), (basis + 1) * std::ssize(start), (basis + 1) * kTile}),
      basis_(basis),
      duration_(duration),
      start_(std::move(start)),
      layer_{basis, std::ssize(start_)} {}

void Primitive::fill_responses(Pass& pass) const {
  std::array<double, PrimitiveBasis::kMaxBasis + 1> responses;
  const float* steps = pass.inputs[0];
  const Index lanes = round_up(pass.count, simd::kLanes);
  // Lanes are mostly at the same step.
  for (Index first = 0, end = 0; first < lanes; first = end) {
    for (end = first + 1; end < lanes && steps[end] == steps[first];) ++end;
    basis_.at((steps[first] + 1.0) / duration_, 0, responses);
    for (Index i = 0; i < basis_.size(); ++i) {
      std::fill(pass.work + i * kTile + first, pass.work + i * kTile + end,
                std::abs(responses[i]) > 1e-15 ? responses[i] : 0);
    }
  }
}

void Primitive::add_start(Pass& pass) const {
  for (Index k = 0; k < std::ssize(start_); ++k) {
    for (Index i = 0; i < pass.count; ++i) pass.outputs[k][i] += static_cast<float>(start_[k]);
  }
}

void Primitive::forward(const float* parameters, Pass& pass) const {
  fill_responses(pass);
  layer_.forward(parameters, pass.work, pass.outputs.data, pass, Finish::kStore);
  add_start(pass);
}

void Primitive::forward_each(const float* parameters, Pass& pass) const {
  fill_responses(pass);
  layer_.forward_each(parameters, shape().parameters, pass.work, pass.outputs.data, pass.count,
                      Finish::kStore);
  add_start(pass);
}

void Primitive::backward(const float* /*parameters*/, Pass& pass, float* gradient) const {
  layer_.add_weight_gradient(pass.work, pass.output_gradient.data, pass, gradient);
}

void Primitive::transform_outputs(float* /*parameters*/, double /*factor*/,
                                  double /*shift*/) const {
  fail("A movement primitive's outputs cannot be shifted, because its start is fixed.");
}

}  // namespace policysearch
