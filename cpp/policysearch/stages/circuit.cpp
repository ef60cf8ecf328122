#include "policysearch/stages/circuit.hpp"

#include <numeric>

#include "policysearch/base/doubles.hpp"

namespace policysearch {

using simd::Doubles, simd::kDoubles, simd::load, simd::store;

namespace {

Doubles spread_of(const Stage& stage, const Points& points, Index output, Index lane) {
  return simd::sqrt(load(points.variances[output] + lane) + stage.noise_variances()[output]);
}

}  // namespace

Wires wires_in(Range range) {
  Wires wires(range.size());
  std::iota(wires.begin(), wires.end(), range.begin);
  return wires;
}

Wires joined(Wires first, const Wires& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Wires Circuit::add(std::shared_ptr<const Stage> stage, Wires inputs, Approximation method) {
  const Stage::Shape shape = stage->shape();
  last_readers_.resize(size_ + shape.outputs);
  for (const Index wire : inputs) last_readers_[wire] = std::ssize(parts_) + 1;
  parts_.push_back({std::move(stage), std::move(inputs), method, size_, parameters_});
  size_ += shape.outputs;
  parameters_ += shape.parameters;
  return wires_in({size_ - shape.outputs, size_});
}

void Circuit::forward(const double* parameters, Rows<const double> inputs, bool wants_slopes,
                      Trace& trace) const {
  trace.values.resize(size_, inputs.columns);
  trace.parts.resize(parts_.size());
  std::ranges::copy(inputs.flat(), trace.values[0]);
  for (std::size_t index = 0; const Part& part : parts_) {
    Points& points = trace.parts[index++];
    points.wants_slopes = wants_slopes;
    points.wants_variances = trace.noise.rows > 0;
    gather_rows<double>(trace.values.view(), part.inputs, points.inputs);
    part.stage->forward(parameters + part.first_parameter, points);
    std::ranges::copy(points.means.flat(), trace.values[part.first_output]);
    for (Index a = 0; a < points.variances.rows(); ++a) {
      for (Index lane = 0; lane < inputs.columns; lane += kDoubles) {
        store(trace.values[part.first_output + a] + lane,
              fma(spread_of(*part.stage, points, a, lane), load(trace.noise[a] + lane),
                  load(points.means[a] + lane)));
      }
    }
  }
}

void Circuit::backward(const double* parameters, const Trace& trace, Rows<double> adjoints,
                       double* gradient) const {
  const Index lanes = adjoints.columns;
  for (std::size_t index = parts_.size(); index-- > 0;) {
    const Part& part = parts_[index];
    const Points& points = trace.parts[index];
    const Rows<double> outputs =
        adjoints.slice({part.first_output, part.first_output + points.means.rows()});
    const ScratchRows variances(points.variances.rows(), lanes);
    const ScratchRows inputs(points.inputs.rows(), lanes);
    for (Index a = 0; a < variances.rows; ++a) {
      for (Index lane = 0; lane < lanes; lane += kDoubles) {
        store(variances[a] + lane, load(outputs[a] + lane) * load(trace.noise[a] + lane) /
                                       (2 * spread_of(*part.stage, points, a, lane)));
      }
    }
    part.stage->backward(parameters + part.first_parameter, points,
                         {outputs, variances, inputs, gradient + part.first_parameter});
    for (Index k = 0; const Index wire : part.inputs)
      combine(adjoints[wire], 1, inputs[k++], lanes, adjoints[wire]);
  }
}

Belief Circuit::propagate(const Belief& input, const Tracing& tracing) const {
  Belief joint(size_);
  const auto place = [&](const Belief& part, Index first) {
    for (Index i = 0; i < part.size(); ++i) {
      joint.mean[first + i] = part.mean[i];
      for (Index j = 0; j < part.size(); ++j)
        joint.covariance(first + i, first + j) = part.covariance(i, j);
    }
  };
  place(input, 0);
  for (Index done = 1; const Part& part : parts_) {
    Response response = respond(*part.stage, part.method, joint.marginal(part.inputs),
                                tracing.from(part.first_parameter));
    add_noise(*part.stage, response.output);
    place(response.output, part.first_output);
    for (Index a = 0; a < response.output.size(); ++a) {
      for (Index wire = 0; wire < part.first_output; ++wire) {
        if (std::min(last_readers_[wire], last_readers_[part.first_output + a]) <= done) continue;
        joint.covariance.set_both(
            wire, part.first_output + a,
            sum_of_products(
                std::ssize(part.inputs),
                [&](Index k) { return joint.covariance(wire, part.inputs[k]); },
                [&](Index k) { return response.gain(k, a); }));
      }
    }
    ++done;
  }
  return joint;
}

}  // namespace policysearch
