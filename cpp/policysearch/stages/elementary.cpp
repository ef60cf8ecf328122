#include "policysearch/stages/elementary.hpp"

#include "policysearch/base/doubles.hpp"
#include "policysearch/base/error.hpp"
#include "policysearch/base/linear_algebra.hpp"

namespace policysearch {
namespace {

using simd::Doubles, simd::kDoubles, simd::load, simd::store;

class Affine final : public Stage {
 public:
  Affine(Table<double> matrix, std::vector<double> offset)
      : Stage({matrix.columns(), matrix.rows()}),
        matrix_(std::move(matrix)),
        offset_(std::move(offset)) {}

  void evaluate(const double* /*parameters*/, Points& points) const override {
    const Rows<double> means = points.means.view();
    for (Index a = 0; a < means.rows; ++a) std::fill_n(means[a], means.columns, offset_[a]);
    multiply({matrix_.view(), points.inputs.view(), means, means, means.columns});
  }

  void backward(const double* /*parameters*/, const Points& points,
                const Adjoints& adjoints) const override {
    multiply(
        {Factor(matrix_.view()).transposed(), adjoints.means, {}, adjoints.inputs, points.lanes()});
  }

  std::optional<Response> moments(const Belief& input, const Tracing& /*tracing*/) const override {
    Response response(input.size(), shape().outputs);
    for (Index a = 0; a < shape().outputs; ++a) {
      response.output.mean[a] = sum_of_products(
          input.size(), [&](Index k) { return response.gain(k, a) = matrix_[a][k]; },
          [&](Index k) { return input.mean[k]; });
      response.output.mean[a].value += offset_[a];
    }
    fill_linear_covariance(input, response);
    return response;
  }

 private:
  Table<double> matrix_;
  std::vector<double> offset_;
};

class Stretching final : public Stage {
 public:
  explicit Stretching(Index size) : Stage({size, size, size}) {}

  void evaluate(const double* parameters, Points& points) const override {
    stretch(parameters, points.inputs.view(), points.means.view());
  }

  void backward(const double* parameters, const Points& points,
                const Adjoints& adjoints) const override {
    stretch(parameters, adjoints.means, adjoints.inputs);
    for (Index k = 0; k < shape().inputs; ++k) {
      adjoints.parameters[k] +=
          dot(adjoints.means.slice({k, k + 1}).flat(), points.means.slice({k, k + 1}).flat());
    }
  }

  std::optional<Response> moments(const Belief& input, const Tracing& tracing) const override {
    Response response(input.size(), input.size());
    for (Index k = 0; k < input.size(); ++k) {
      response.gain(k, k) = exp(tracing.variables[k]);
      response.output.mean[k] = response.gain(k, k) * input.mean[k];
    }
    fill_linear_covariance(input, response);
    return response;
  }

 private:
  static void stretch(const double* logs, Rows<const double> from, Rows<double> to) {
    for (Index k = 0; k < from.rows; ++k) {
      const double factor = std::exp(logs[k]);
      for (Index lane = 0; lane < from.columns; ++lane) to[k][lane] = factor * from[k][lane];
    }
  }
};

class Clip final : public Stage {
 public:
  Clip(Index size, double limit) : Stage({size, size}), limit_(limit) {}

  void evaluate(const double* /*parameters*/, Points& points) const override {
    const bool slopes = start_slopes(points);
    for (Index k = 0; k < shape().inputs; ++k) {
      for (Index lane = 0; lane < points.lanes(); lane += kDoubles) {
        const Doubles given = load(points.inputs[k] + lane);
        const Doubles clipped = simd::clamp(given, Doubles(-limit_), Doubles(limit_));
        store(points.means[k] + lane, clipped);
        if (slopes) store(points.slopes(k, k) + lane, zero_unless(given == clipped, Doubles(1)));
      }
    }
  }

 private:
  double limit_;
};

// sin x for each input, and cos x after it if there are two waves.
class Sinusoids final : public Stage {
 public:
  Sinusoids(Index inputs, Index waves) : Stage({inputs, inputs * waves}), waves_(waves) {}

  void evaluate(const double* /*parameters*/, Points& points) const override {
    const bool slopes = start_slopes(points);
    for (Index a = 0; a < shape().outputs; ++a) {
      for (Index lane = 0; lane < points.lanes(); lane += kDoubles) {
        const Doubles angle = load(points.inputs[a / waves_] + lane) + phase(a);
        store(points.means[a] + lane, simd::sin(angle));
        if (slopes) store(points.slopes(a, a / waves_) + lane, simd::cos(angle));
      }
    }
  }

  // E sin x = exp(-Var x / 2) sin E x, and 2 sin x sin y = cos(x - y) - cos(x + y).
  std::optional<Response> moments(const Belief& input, const Tracing& /*tracing*/) const override {
    Response response(input.size(), shape().outputs);
    std::vector<Var>& means = response.output.mean;
    for (Index a = 0; a < shape().outputs; ++a) {
      const Index i = a / waves_;
      const Var x = input.mean[i] + phase(a);
      const Var damping = exp(-0.5 * input.covariance(i, i));
      means[a] = damping * sin(x);
      response.gain(i, a) = damping * cos(x);
      for (Index b = 0; b <= a; ++b) {
        const Index j = b / waves_;
        const Var y = input.mean[j] + phase(b);
        const Var own = -0.5 * (input.covariance(i, i) + input.covariance(j, j));
        const Var twice = exp(own + input.covariance(i, j)) * cos(x - y) -
                          exp(own - input.covariance(i, j)) * cos(x + y);
        response.output.covariance.set_both(a, b, 0.5 * twice - means[a] * means[b]);
      }
    }
    return response;
  }

 private:
  double phase(Index output) const { return output % waves_ == 0 ? 0 : std::numbers::pi / 2; }

  Index waves_;
};

}  // namespace

Wires add_affine(Circuit& circuit, const Wires& inputs, Table<double> matrix,
                 std::vector<double> offset) {
  return circuit.add(std::make_shared<Affine>(std::move(matrix), std::move(offset)), inputs);
}

Wires add_scaling(Circuit& circuit, const Wires& inputs, std::span<const double> scale,
                  std::vector<double> offset) {
  Table<double> matrix(std::ssize(inputs), std::ssize(inputs));
  for (Index k = 0; k < matrix.rows(); ++k) matrix[k][k] = scale[k];
  return add_affine(circuit, inputs, std::move(matrix), std::move(offset));
}

Wires add_stretch(Circuit& circuit, const Wires& inputs) {
  return circuit.add(std::make_shared<Stretching>(std::ssize(inputs)), inputs);
}

Wires add_clip(Circuit& circuit, const Wires& inputs, double limit) {
  return circuit.add(std::make_shared<Clip>(std::ssize(inputs), limit), inputs);
}

Wires add_sines(Circuit& circuit, const Wires& inputs) {
  return circuit.add(std::make_shared<Sinusoids>(std::ssize(inputs), 1), inputs);
}

Wires add_circles(Circuit& circuit, const Wires& values, Chosen angles) {
  Wires inputs;
  for (const Index angle : angles) inputs.push_back(values[angle]);
  if (inputs.empty()) return {};
  return circuit.add(std::make_shared<Sinusoids>(std::ssize(inputs), 2), inputs);
}

Wires without_angles(const Wires& values, Chosen angles) {
  Wires rest;
  for (Index k = 0; k < std::ssize(values); ++k) {
    if (std::ranges::count(angles, k) == 0) rest.push_back(values[k]);
  }
  return rest;
}

void check_angles(Chosen angles, Index size) {
  for (const Index angle : angles) {
    if (angle >= 0 && angle < size && std::ranges::count(angles, angle) == 1) continue;
    fail<OptionError>("angles must be different places in the observation, from 0 to ", size - 1,
                      ", but is (", join(angles), ").");
  }
}

}  // namespace policysearch
