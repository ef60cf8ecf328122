#include "policysearch/model_based/task_stages.hpp"

#include <utility>

#include "policysearch/base/doubles.hpp"
#include "policysearch/stages/elementary.hpp"

namespace policysearch {
namespace {

// Around functions of points in rows: see Dynamics.
class Pointwise final : public Stage {
 public:
  using Call = std::function<void(Rows<const double> points, Rows<double> results)>;

  Pointwise(Shape shape, Index width, Call values, Call jacobians)
      : Stage(shape), width_(width), values_(std::move(values)), jacobians_(std::move(jacobians)) {}

  void evaluate(const double* /*parameters*/, Points& points) const override {
    const Index lanes = points.lanes(), outputs = shape().outputs;
    const ScratchRows rows(lanes, width_), results(lanes, padded(outputs));
    std::ranges::fill(rows.flat(), 0);
    from_lanes(points.inputs.view(), rows);
    // The padding repeats the last point, and a call may be Python's.
    Index count = lanes;
    while (count > 1 && std::equal(rows[count - 2], rows[count - 1], rows[count - 1])) --count;
    values_(rows.slice({0, count}), results.slice({0, count}));
    const bool slopes = start_slopes(points);
    const ScratchRows jacobians(slopes ? count * outputs : 0, width_);
    if (slopes) jacobians_(rows.slice({0, count}), jacobians);
    for (Index lane = 0; lane < lanes; ++lane) {
      const Index row = std::min(lane, count - 1);
      for (Index a = 0; a < outputs; ++a) {
        points.means[a][lane] = results[row][a];
        for (Index k = 0; slopes && k < shape().inputs; ++k)
          points.slopes(a, k)[lane] = jacobians[row * outputs + a][k];
      }
    }
  }

 private:
  Index width_;
  Call values_;
  Call jacobians_;
};

// The first `saturating` gaps g give exp(-|g|² / 2) - 1, and the others h add -|h|² / 2.
class Closeness final : public Stage {
 public:
  Closeness(Index gaps, Index saturating) : Stage({gaps, 1}), saturating_(saturating) {}

  void evaluate(const double* /*parameters*/, Points& points) const override {
    using simd::load, simd::store;
    const bool slopes = start_slopes(points);
    const Rows<const double> near = points.inputs.slice({0, saturating_});
    const Rows<const double> far = points.inputs.slice({saturating_, shape().inputs});
    for (Index lane = 0; lane < points.lanes(); lane += simd::kDoubles) {
      const simd::Doubles bump =
          simd::falling_exp2(-0.5 * std::numbers::log2e * simd::column_dot(near, near, lane));
      store(points.means[0] + lane, bump - 1 - 0.5 * simd::column_dot(far, far, lane));
      for (Index k = 0; slopes && k < shape().inputs; ++k) {
        const simd::Doubles gap = load(points.inputs[k] + lane);
        store(points.slopes(0, k) + lane, k < saturating_ ? -gap * bump : -gap);
      }
    }
  }

  // With L Lᵀ = I + S, the bump's mean is exp(-|L⁻¹ m|² / 2) / det L.
  std::optional<Response> moments(const Belief& input, const Tracing& /*tracing*/) const override {
    VarMatrix widened = input.covariance;
    for (Index k = 0; k < saturating_; ++k) widened(k, k) = widened(k, k) + 1;
    const VarMatrix root = lower_root(widened, saturating_);
    std::vector<Var> whitened(saturating_);
    const auto solved = [&](Index k) { return whitened[k]; };
    Var bump = 1;
    for (Index i = 0; i < saturating_; ++i) {
      const Var earlier = sum_of_products(i, [&](Index k) { return root(i, k); }, solved);
      whitened[i] = (input.mean[i] - earlier) / root(i, i);
      bump = bump / root(i, i);
    }
    Response response(input.size(), 1);
    Var& mean = response.output.mean[0];
    mean = bump * exp(-0.5 * sum_of_products(saturating_, solved, solved)) - 1;
    for (Index k = saturating_; k < input.size(); ++k)
      mean = mean - 0.5 * (input.mean[k] * input.mean[k] + input.covariance(k, k));
    return response;
  }

 private:
  Index saturating_;
};

}  // namespace

std::shared_ptr<const Stage> dynamics_stage(const std::shared_ptr<const Dynamics>& dynamics) {
  const Dimensions sizes = dynamics->dimensions();
  return std::make_shared<Pointwise>(Stage::Shape{sizes.size(), sizes.states}, sizes.width(),
                                     std::bind_front(&Dynamics::step, dynamics),
                                     std::bind_front(&Dynamics::linearize, dynamics));
}

std::shared_ptr<const Stage> observation_stage(const std::shared_ptr<const Physics>& physics) {
  const Stage::Shape shape{physics->dimensions().states, physics->spaces().observation.size()};
  const Pointwise::Call observe = std::bind_front(&Physics::observe, physics);
  return std::make_shared<Pointwise>(
      shape, physics->dimensions().width(), observe,
      [observe, shape](Rows<const double> points, Rows<double> jacobians) {
        differentiate(observe, shape.inputs, shape.outputs, points, jacobians);
      });
}

Index add_negated_cost(Circuit& circuit, const std::shared_ptr<const Cost>& cost,
                       const Wires& point) {
  const auto stage = std::make_shared<Pointwise>(
      Stage::Shape{cost->dimensions().size(), 1}, cost->dimensions().width(),
      [cost](Rows<const double> points, Rows<double> results) {
        const ScratchRows values(1, points.rows);
        cost->evaluate({points}, values.data);
        for (Index i = 0; i < points.rows; ++i) *results[i] = -values.data[i];
      },
      [cost](Rows<const double> points, Rows<double> gradients) {
        cost->expand({points}, gradients, {nullptr, 0, gradients.columns});
        for (double& slope : gradients.flat()) slope = -slope;
      });
  return circuit.add(stage, point).front();
}

Index add_reward(Circuit& circuit, const Reward& reward, const Wires& observation, Chosen angles,
                 const Wires& action) {
  auto [matrix, offset] = reward.gaps(std::ssize(observation), angles);
  const Index saturating = reward.saturates != 0 ? matrix.rows() : 0;
  Wires gaps = add_affine(circuit, joined(observation, add_circles(circuit, observation, angles)),
                          std::move(matrix), std::move(offset));
  const std::vector<double> scales = reward.scales_of_actions(std::ssize(action));
  if (std::ranges::max(scales) > 0)
    gaps = joined(gaps, add_scaling(circuit, action, scales, std::vector(scales.size(), 0.0)));
  return circuit.add(std::make_shared<Closeness>(std::ssize(gaps), saturating), gaps).front();
}

}  // namespace policysearch
