// A stage's response to a Gaussian, from its values at a few points.
#include <memory>

#include "policysearch/base/error.hpp"
#include "policysearch/stages/stage.hpp"

namespace policysearch {
namespace {

struct Values {
  VarMatrix means;
  VarMatrix variances;
};

// The stage at `count` points, as one step on the tape. Everything has one point to a column.
Values apply(const Stage& stage, VarMatrix inputs, Index count, const Tracing& tracing,
             const std::shared_ptr<Points>& points = std::make_shared<Points>()) {
  const Stage::Shape shape = stage.shape();
  points->inputs.resize(shape.inputs, padded(count));
  for (Index k = 0; k < shape.inputs; ++k) {
    for (Index lane = 0; lane < points->lanes(); ++lane)
      points->inputs[k][lane] = inputs(k, std::min(lane, count - 1)).value;
  }
  points->wants_slopes |= tracing.tape != nullptr;
  points->wants_variances = true;
  stage.forward(tracing.parameters, *points);

  Values values{{shape.outputs, count}, {shape.outputs, count}};
  const auto take = [&](const Table<double>& results, VarMatrix& variables) {
    for (Index a = 0; a < results.rows(); ++a) {
      for (Index lane = 0; lane < count; ++lane)
        variables(a, lane) = tracing.variable(results[a][lane]);
    }
  };
  take(points->means, values.means);
  take(points->variances, values.variances);
  if (tracing.tape == nullptr) return values;
  tracing.tape->on_reverse([&stage, inputs = std::move(inputs), values, points, count, tracing] {
    Tape& tape = *tracing.tape;
    const auto [ins, outs, parameters] = stage.shape();
    Table<double> given(2 * outs, points->lanes()), found(ins, points->lanes());
    for (Index lane = 0; lane < count; ++lane) {
      for (Index a = 0; a < outs; ++a) {
        given[a][lane] = tape.adjoint(values.means(a, lane));
        given[outs + a][lane] = tape.adjoint(values.variances(a, lane));
      }
    }
    stage.backward(tracing.parameters, *points,
                   {given.slice({0, outs}), given.slice({outs, 2 * outs}), found.view(),
                    parameters > 0 ? &tape.adjoint(*tracing.variables) : nullptr});
    for (Index lane = 0; lane < count; ++lane) {
      for (Index k = 0; k < ins; ++k) tape.adjoint(inputs(k, lane)) += found[k][lane];
    }
  });
  return values;
}

// The unscented transform (Julier and Uhlmann 1997), with κ = 3 - n where that is not negative, so
// that no covariance can be.
Response by_sigma_points(const Stage& stage, const Belief& input, const Tracing& tracing) {
  const Index size = input.size(), outputs = stage.shape().outputs;
  const Index count = 2 * size + (size < 3 ? 1 : 0);
  const double square = std::max(3.0, static_cast<double>(size));
  const double reach = std::sqrt(square);
  const auto weight = [&](Index i) { return Var(i < 2 * size ? 0.5 / square : 1 - size / square); };

  const VarMatrix root = lower_root(input.covariance, size);
  VarMatrix points(size, count);
  for (Index k = 0; k < size; ++k) {
    for (Index i = 0; i < count; ++i) {
      points(k, i) = i / 2 > k ? input.mean[k]
                               : input.mean[k] + root(k, i / 2) * (i % 2 == 0 ? reach : -reach);
    }
  }
  const Values values = apply(stage, std::move(points), count, tracing);

  Response response(size, outputs);
  VarMatrix deviations(outputs, count);
  for (Index a = 0; a < outputs; ++a) {
    const Var mean = sum_of_products(count, weight, [&](Index i) { return values.means(a, i); });
    response.output.mean[a] = mean;
    for (Index i = 0; i < count; ++i)
      deviations(a, i) = (values.means(a, i) - mean) * std::sqrt(weight(i).value);
    for (Index b = 0; b <= a; ++b) {
      const auto along = [&](Index row) {
        return [&, row](Index i) { return deviations(row, i); };
      };
      response.output.covariance.set_both(a, b, sum_of_products(count, along(a), along(b)));
    }
    Var& variance = response.output.covariance(a, a);
    variance =
        variance + sum_of_products(count, weight, [&](Index i) { return values.variances(a, i); });
    // Lᵀ gain is the slope along each pair of points.
    for (Index k = size - 1; k >= 0; --k) {
      const Var later = sum_of_products(
          size - 1 - k, [&](Index i) { return root(k + 1 + i, k); },
          [&](Index i) { return response.gain(k + 1 + i, a); });
      const Var slope = (values.means(a, 2 * k) - values.means(a, 2 * k + 1)) * (0.5 / reach);
      response.gain(k, a) = (slope - later) / root(k, k);
    }
  }
  return response;
}

// For a stage that leaves its Jacobian in `memory`. The second derivatives, which only the gradient
// needs, are central differences of that. They come from the same pass, in lanes that were idle.
Response by_linearizing(const Stage& stage, const Belief& input, const Tracing& tracing) {
  const Index size = input.size(), outputs = stage.shape().outputs;
  const Index count = tracing.tape != nullptr ? 1 + 2 * size : 1;
  const auto step = [&](Index k) { return 1e-3 * std::sqrt(input.covariance(k, k).value) + 1e-9; };
  VarMatrix around(size, count);
  for (Index k = 0; k < size; ++k) {
    around(k, 0) = input.mean[k];
    for (Index i = 0; i + 1 < count; ++i)
      around(k, i + 1) = input.mean[k].value + (i / 2 == k ? (i % 2 == 0 ? 1 : -1) * step(k) : 0);
  }
  const auto points = std::make_shared<Points>();
  points->wants_slopes = true;
  const Values values = apply(stage, std::move(around), count, tracing, points);

  Response response(size, outputs);
  for (Index a = 0; a < outputs; ++a) {
    response.output.mean[a] = values.means(a, 0);
    for (Index i = 0; i < size; ++i) {
      const double* slopes = points->slopes(a, i);
      Var& gain = response.gain(i, a) = slopes[0];
      for (Index k = 0; 2 * k + 1 < count; ++k)
        depend(gain, input.mean[k], (slopes[2 * k + 1] - slopes[2 * k + 2]) / (2 * step(k)));
    }
  }
  fill_linear_covariance(input, response);
  for (Index a = 0; a < outputs; ++a)
    response.output.covariance(a, a) = response.output.covariance(a, a) + values.variances(a, 0);
  return response;
}

}  // namespace

Approximation approximation_named(std::string_view name) {
  if (name == "moments") return Approximation::kMoments;
  if (name == "linearize") return Approximation::kLinearize;
  if (name == "sigma_points") return Approximation::kSigmaPoints;
  fail("The method must be one of moments, linearize, sigma_points, but is '", name, "'.");
}

Response respond(const Stage& stage, Approximation method, const Belief& input,
                 const Tracing& tracing) {
  if (method == Approximation::kLinearize) return by_linearizing(stage, input, tracing);
  std::optional<Response> exact;
  if (method == Approximation::kMoments) exact = stage.moments(input, tracing);
  return exact ? std::move(*exact) : by_sigma_points(stage, input, tracing);
}

void add_noise(const Stage& stage, Belief& output) {
  const std::span<const double> noise = stage.noise_variances();
  for (Index a = 0; a < std::ssize(noise); ++a) output.covariance(a, a).value += noise[a];
}

}  // namespace policysearch
