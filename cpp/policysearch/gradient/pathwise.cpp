#include "policysearch/gradient/pathwise.hpp"

#include <numbers>
#include <numeric>

namespace policysearch {

using namespace simd;

namespace {

// As in TD3+BC (Fujimoto and Gu 2021), the pull is scaled by the critic's own: the two balance
// where a mean has moved by about the reach.
void pull_toward(const Anchor& anchor, Rows<const double> observations, Pass& pass) {
  Pass anchored(anchor.policy->approximator().function(), pass.count);
  anchor.policy->approximator().forward(observations, anchored);
  for (Index row = 0; row < anchor.policy->spaces().action.size(); ++row) {
    const std::span<float> slopes(pass.output_gradient[row], pass.count);
    const float squares = std::inner_product(slopes.begin(), slopes.end(), slopes.begin(), 0.0F);
    const float stiffness = std::sqrt(squares / static_cast<float>(pass.count)) / anchor.reach;
    for (Index i = 0; i < pass.count; ++i)
      slopes[i] += stiffness * (anchored.outputs[row][i] - pass.outputs[row][i]);
  }
}

}  // namespace

void bound_actions(const Policy& policy, Block own, Index count, Block bounded) {
  const bool squash = policy.options().squash;
  for (Index row = 0; row < own.rows; ++row) {
    for (Index lane = 0; lane < count; lane += kLanes) {
      const Floats action = load(own[row] + lane);
      store(bounded[row] + lane, squash ? tanh(action) : clamp(action, -1, 1));
    }
  }
}

void correct_for_squashing(const Policy& policy, Block own, Index count, TileRow& log_probs) {
  for (Index row = 0; policy.options().squash && row < own.rows; ++row) {
    for (Index lane = 0; lane < count; lane += kLanes) {
      const Floats size = abs(load(own[row] + lane));
      const Floats log_slope = 2 * (std::numbers::ln2 - size - log(1 + exp(max(-2 * size, -40))));
      store(&log_probs[lane], load(&log_probs[lane]) - log_slope);
    }
  }
}

void add_pathwise_gradient(const Policy& policy, Pass& pass, Block actions,
                           std::span<const Approximator> critics, Rows<const double> observations,
                           float share, float temperature, const Anchor& anchor, float* gradient) {
  const ScratchBlock bounded(actions.rows);
  const ScratchBlock slopes(actions.rows);
  bound_actions(policy, actions, pass.count, bounded);
  CriticPass(critics, observations, {pass.count, pass.precision, true}, bounded)
      .action_gradient(share, slopes);

  const float entropy_weight = share * temperature;
  for (Index row = 0; row < actions.rows; ++row) {
    for (Index lane = 0; lane < pass.count; lane += kLanes) {
      const Floats slope = load(slopes[row] + lane);
      const Floats a = load(bounded[row] + lane);
      // tanh's slope is 1 - a², and the log of that, which is part of the entropy, has slope -2a.
      store(slopes[row] + lane, policy.options().squash
                                    ? slope * max(fma(-a, a, 1), 0) - 2 * entropy_weight * a
                                    : within_bounds(load(actions[row] + lane), slope, share));
    }
  }
  const Approximator& approximator = policy.approximator();
  static_cast<const Gaussian&>(policy.distribution())
      .pathwise_backward(policy.head(pass), actions, slopes, entropy_weight, pass.output_gradient,
                         gradient + approximator.function().shape().parameters);
  if (anchor.policy != nullptr) pull_toward(anchor, observations, pass);
  approximator.backward(pass, gradient);
}

}  // namespace policysearch
