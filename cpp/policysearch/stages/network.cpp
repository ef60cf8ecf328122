#include "policysearch/stages/network.hpp"

#include "policysearch/base/doubles.hpp"
#include "policysearch/stages/kernel.hpp"

namespace policysearch {
namespace {

using simd::Doubles, simd::kDoubles, simd::load, simd::store;

// gradient[i][j] += Σ over the lanes of a[i] b[j]
void add_products(Rows<const double> a, Rows<const double> b, double* gradient) {
  const ScratchRows flipped(b.columns, padded(b.rows));
  const ScratchRows sums(a.rows, flipped.columns);
  std::ranges::fill(flipped.flat(), 0);
  from_lanes(b, flipped);
  multiply({a, flipped, {}, sums, b.rows});
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < b.rows; ++j) gradient[i * b.rows + j] += sums[i][j];
  }
}

class Layer final : public Stage {
 public:
  Layer(Index inputs, Index outputs) : Stage({inputs, outputs, (inputs + 1) * outputs}) {}

  void evaluate(const double* parameters, Points& points) const override {
    const Rows<double> means = points.means.view();
    for (Index a = 0; a < means.rows; ++a)
      std::fill_n(means[a], means.columns, parameters[first_bias() + a]);
    multiply({{parameters, 1, means.rows}, points.inputs.view(), means, means, means.columns});
  }

  void backward(const double* parameters, const Points& points,
                const Adjoints& adjoints) const override {
    multiply(
        {{parameters, shape().outputs, 1}, adjoints.means, {}, adjoints.inputs, points.lanes()});
    const ScratchRows given(shape().inputs + 1, points.lanes());
    std::fill_n(std::ranges::copy(points.inputs.flat(), given.data).out, given.columns, 1);
    add_products(given, adjoints.means, adjoints.parameters);
  }

  std::optional<Response> moments(const Belief& input, const Tracing& tracing) const override {
    Response response(input.size(), shape().outputs);
    std::copy_n(tracing.variables, first_bias(), response.gain.flat().begin());
    for (Index a = 0; a < shape().outputs; ++a) {
      response.output.mean[a] = tracing.variables[first_bias() + a] +
                                sum_of_products(
                                    input.size(), [&](Index k) { return response.gain(k, a); },
                                    [&](Index k) { return input.mean[k]; });
    }
    fill_linear_covariance(input, response);
    return response;
  }

 private:
  Index first_bias() const { return shape().inputs * shape().outputs; }
};

class Activation final : public Stage {
 public:
  Activation(Index size, bool tanh) : Stage({size, size}), tanh_(tanh) {}

  void evaluate(const double* /*parameters*/, Points& points) const override {
    for (Index at = 0; at < shape().inputs * points.lanes(); at += kDoubles) {
      const Doubles x = load(points.inputs[0] + at);
      store(points.means[0] + at,
            tanh_ ? 1 - 2 / (simd::exp(2 * x) + 1) : simd::max(x, Doubles(0)));
    }
  }

  void backward(const double* /*parameters*/, const Points& points,
                const Adjoints& adjoints) const override {
    for (Index at = 0; at < shape().inputs * points.lanes(); at += kDoubles) {
      const Doubles y = load(points.means[0] + at);
      const Doubles given = load(adjoints.means.data + at);
      store(adjoints.inputs.data + at, tanh_ ? given * (1 - y * y) : zero_unless(y > 0, given));
    }
  }

 private:
  bool tanh_;
};

// A whole circuit as one stage, so that sigma points go through all of it at once, and its many
// hidden units never join a Gaussian.
class Enclosed final : public Stage {
 public:
  Enclosed(Circuit inner, Index inputs, Index outputs)
      : Stage({inputs, outputs, inner.parameters()}), inner_(std::move(inner)) {}

  void evaluate(const double* parameters, Points& points) const override {
    const Table<double>& values = run(parameters, points).values;
    std::ranges::copy(values.slice({inner_.size() - shape().outputs, inner_.size()}).flat(),
                      points.means[0]);
  }

  // The pass is made again, which costs little beside a model's and keeps the memory small.
  void backward(const double* parameters, const Points& points,
                const Adjoints& adjoints) const override {
    const ScratchRows all(inner_.size(), points.lanes());
    std::ranges::fill(all.flat(), 0);
    std::ranges::copy(adjoints.means.flat(), all[inner_.size() - shape().outputs]);
    inner_.backward(parameters, run(parameters, points), all, adjoints.parameters);
    std::ranges::copy(all.slice({0, shape().inputs}).flat(), adjoints.inputs.data);
  }

 private:
  const Circuit::Trace& run(const double* parameters, const Points& points) const {
    thread_local Circuit::Trace trace;
    inner_.forward(parameters, points.inputs.view(), true, trace);
    return trace;
  }

  Circuit inner_;
};

class Bumps final : public Stage {
 public:
  Bumps(Index inputs, Index count, Index outputs)
      : Stage({inputs, outputs, (inputs + outputs) * count}),
        count_(count),
        precisions_(outputs, inputs) {
    std::ranges::fill(precisions_.flat(), 1);
  }

  void evaluate(const double* parameters, Points& points) const override {
    points.memory.resize(count_, points.lanes());
    fill_kernel(kernel(parameters), {0, count_}, points.inputs.view(), points.memory.view());
    multiply({weights(parameters), points.memory.view(), {}, points.means.view(), points.lanes()});
  }

  void backward(const double* parameters, const Points& points,
                const Adjoints& adjoints) const override {
    const Index inputs = shape().inputs;
    const ScratchRows pulls(count_, points.lanes());
    multiply({Factor(weights(parameters)).transposed(), adjoints.means, {}, pulls, pulls.columns});
    for (Index at = 0; at < count_ * pulls.columns; ++at) pulls.data[at] *= points.memory[0][at];
    sum_kernel_slopes(kernel(parameters), pulls, points.inputs.view(), adjoints.inputs);
    for (Index k = 0; k < inputs; ++k) {
      for (Index i = 0; i < count_; ++i) {
        Doubles total = 0;
        for (Index lane = 0; lane < pulls.columns; lane += kDoubles) {
          total = fma(load(pulls[i] + lane),
                      load(points.inputs[k] + lane) - parameters[k * count_ + i], total);
        }
        adjoints.parameters[k * count_ + i] += simd::sum(total);
      }
    }
    add_products(adjoints.means, points.memory.view(), adjoints.parameters + inputs * count_);
  }

  std::optional<Response> moments(const Belief& input, const Tracing& tracing) const override {
    return kernel_moments({.centres = kernel(tracing.parameters).centres,
                           .precisions = precisions_.view(),
                           .weights = weights(tracing.parameters),
                           .count = count_,
                           .learns = true},
                          input, tracing);
  }

 private:
  Kernel kernel(const double* parameters) const {
    return {{parameters, shape().inputs, count_}, precisions_[0]};
  }
  Rows<const double> weights(const double* parameters) const {
    return {parameters + shape().inputs * count_, shape().outputs, count_};
  }

  Index count_;
  Table<double> precisions_;
};

}  // namespace

Wires add_network(Circuit& circuit, const Wires& inputs, const std::vector<Index>& hidden,
                  Index outputs, bool tanh) {
  const Index size = std::ssize(inputs);
  if (hidden.empty()) return circuit.add(std::make_shared<Layer>(size, outputs), inputs);
  Circuit inner(size);
  Wires units = wires_in({0, size});
  for (const Index width : hidden) {
    units = inner.add(std::make_shared<Layer>(std::ssize(units), width), units);
    units = inner.add(std::make_shared<Activation>(width, tanh), units);
  }
  inner.add(std::make_shared<Layer>(std::ssize(units), outputs), units);
  return circuit.add(std::make_shared<Enclosed>(std::move(inner), size, outputs), inputs);
}

Wires add_bumps(Circuit& circuit, const Wires& inputs, Index count, Index outputs) {
  return circuit.add(std::make_shared<Bumps>(std::ssize(inputs), count, outputs), inputs);
}

}  // namespace policysearch
