#include "policysearch/function/bounded.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/base/simd.hpp"
#include "policysearch/function/mlp.hpp"
#include "policysearch/stages/elementary.hpp"
#include "policysearch/stages/network.hpp"

namespace policysearch {
namespace {

Index centres_of(const FunctionOptions& options) { return options.basis.value_or(30); }
Sizes hidden_of(const FunctionOptions& options) {
  return options.kind == "mlp" ? options.hidden : Sizes();
}

class Bounded final : public Function {
 public:
  Bounded(Circuit circuit, Shape shape, Index features, FunctionOptions options)
      : Function(shape),
        circuit_(std::move(circuit)),
        features_(features),
        options_(std::move(options)) {}

  void initialize(float* parameters, Random& random, double output_scale) const override {
    if (options_.kind != "rbf") {
      Mlp(features_, hidden_of(options_), shape().outputs, options_.activation)
          .initialize(parameters, random, output_scale);
      return;
    }
    constexpr double kStretch = 0.7;  // bumps start a little wider than the inputs' spread
    const Index centres = centres_of(options_);
    const auto normal = [&](double spread) {
      return [&random, spread] { return static_cast<float>(spread * random.normal()); };
    };
    parameters = std::fill_n(parameters, features_, static_cast<float>(std::log(kStretch)));
    parameters = std::generate_n(parameters, features_ * centres, normal(kStretch));
    std::generate_n(parameters, shape().outputs * centres, normal(output_scale));
  }

  void forward(const float* parameters, Pass& pass) const override {
    write(run(widened(parameters), pass.inputs, pass.count, false), pass.outputs);
  }

  void forward_each(const float* parameters, Pass& pass) const override {
    const Index size = shape().parameters, lanes = simd::kLanes;
    std::vector<double> own(size);
    std::ranges::fill(pass.outputs.flat(), 0.0F);
    for (Index lane = 0; lane < pass.count; ++lane) {
      for (Index i = 0; i < size; ++i)
        own[i] = parameters[(lane / lanes * size + i) * lanes + lane % lanes];
      const Rows<const double> outputs =
          outputs_of(run(own, {pass.inputs.data + lane, shape().inputs, kTile}, 1, false));
      for (Index a = 0; a < outputs.rows; ++a)
        pass.outputs[a][lane] = static_cast<float>(*outputs[a]);
    }
  }

  void backward(const float* parameters, Pass& pass, float* gradient) const override {
    const std::vector<double> own = widened(parameters);
    const Circuit::Trace& trace = run(own, pass.inputs, pass.count, true);
    const ScratchRows adjoints(circuit_.size(), trace.values.columns());
    std::ranges::fill(adjoints.flat(), 0);
    for (Index a = 0; a < shape().outputs; ++a)
      std::copy_n(pass.output_gradient[a], pass.count, adjoints[first_output() + a]);
    std::vector<double> sums(own.size());
    circuit_.backward(own.data(), trace, adjoints, sums.data());
    for (const double sum : sums) *gradient++ += static_cast<float>(sum);
  }

  // Central differences in double precision are as exact as the floats that hold the result.
  void tangent(const float* parameters, const float* direction, Pass& pass,
               Block change) const override {
    double largest = 1e-30;
    for (Index i = 0; i < shape().parameters; ++i)
      largest = std::max<double>(largest, std::abs(direction[i]));
    const auto outputs_at = [&](double step) {
      std::vector<double> moved = widened(parameters);
      for (Index i = 0; i < shape().parameters; ++i) moved[i] += step * direction[i];
      return outputs_of(run(moved, pass.inputs, pass.count, false));
    };
    const double step = 1e-5 / largest;
    Table<double> above(0, padded(pass.count));
    above.append(outputs_at(step));
    const Rows<const double> below = outputs_at(-step);
    std::ranges::fill(change.flat(), 0.0F);
    for (Index a = 0; a < below.rows; ++a) {
      for (Index lane = 0; lane < pass.count; ++lane)
        change[a][lane] = static_cast<float>((above[a][lane] - below[a][lane]) / (2 * step));
    }
  }

  void transform_outputs(float* /*parameters*/, double /*factor*/,
                         double /*shift*/) const override {
    fail("The outputs of a bounded policy cannot be rescaled. Start from another policy.");
  }

 private:
  std::vector<double> widened(const float* parameters) const {
    return {parameters, parameters + shape().parameters};
  }
  Index first_output() const { return circuit_.size() - shape().outputs; }
  Rows<const double> outputs_of(const Circuit::Trace& trace) const {
    return trace.values.slice({first_output(), circuit_.size()});
  }

  // The result lasts until this thread's next call.
  const Circuit::Trace& run(const std::vector<double>& parameters, Block block, Index count,
                            bool wants_slopes) const {
    thread_local Circuit::Trace trace;
    const ScratchRows inputs(shape().inputs, padded(count));
    std::ranges::fill(inputs.flat(), 0);
    for (Index k = 0; k < inputs.rows; ++k) std::copy_n(block[k], count, inputs[k]);
    circuit_.forward(parameters.data(), inputs, wants_slopes, trace);
    return trace;
  }

  void write(const Circuit::Trace& trace, Block block) const {
    const Rows<const double> outputs = outputs_of(trace);
    std::ranges::fill(block.flat(), 0.0F);
    for (Index a = 0; a < outputs.rows; ++a) {
      for (Index lane = 0; lane < outputs.columns; ++lane)
        block[a][lane] = static_cast<float>(outputs[a][lane]);
    }
  }

  Circuit circuit_;
  Index features_;
  FunctionOptions options_;
};

}  // namespace

Wires add_bounded(Circuit& circuit, const Wires& features, const FunctionOptions& options,
                  Index outputs) {
  return add_sines(circuit, options.kind == "rbf"
                                ? add_bumps(circuit, add_stretch(circuit, features),
                                            centres_of(options), outputs)
                                : add_network(circuit, features, hidden_of(options), outputs,
                                              options.activation == "tanh"));
}

std::shared_ptr<const Function> make_bounded(Index inputs, Chosen angles,
                                             const FunctionOptions& options, Index outputs) {
  check_angles(angles, inputs);
  Circuit circuit(inputs);
  const Wires given = wires_in({0, inputs});
  const Wires features = joined(without_angles(given, angles), add_circles(circuit, given, angles));
  add_bounded(circuit, features, options, outputs);
  const Function::Shape shape{inputs, outputs, circuit.parameters(), 0};
  return std::make_shared<Bounded>(std::move(circuit), shape, std::ssize(features), options);
}

}  // namespace policysearch
