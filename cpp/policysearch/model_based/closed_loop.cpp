#include "policysearch/model_based/closed_loop.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/function/bounded.hpp"
#include "policysearch/model_based/task_stages.hpp"
#include "policysearch/stages/elementary.hpp"
#include "policysearch/stages/network.hpp"

namespace policysearch {
namespace {

Wires add_normalizer(Circuit& circuit, const Policy& policy, const Wires& observation) {
  const Normalizer& normalizer = policy.approximator().normalizer();
  const Sizes& angles = policy.options().angles;
  std::vector<double> scales, offsets;
  for (const Index k : without_angles(wires_in({0, std::ssize(observation)}), angles)) {
    scales.push_back(normalizer.scale(k));
    offsets.push_back(-normalizer.scale(k) * normalizer.centre(k));
  }
  if (scales.empty()) return {};
  return add_scaling(circuit, without_angles(observation, angles), scales, offsets);
}

Wires add_policy(Circuit& circuit, const Policy& policy, const Wires& observation,
                 const Wires& circles) {
  const PolicyOptions& options = policy.options();
  const Index actions = policy.spaces().action.size();
  Wires own = joined(add_normalizer(circuit, policy, observation), circles);
  if (options.bounded) {
    own = add_bounded(circuit, own, options, actions);
  } else {
    const bool mlp = options.kind == "mlp";
    if (mlp) own = add_clip(circuit, own, policy.approximator().normalizer().limit());
    own = add_network(circuit, own, mlp ? options.hidden : Sizes(), actions,
                      options.activation == "tanh");
    own = add_clip(circuit, own, 1);
  }
  std::vector<double> scales, centres;
  for (Index j = 0; j < actions; ++j) {
    scales.push_back(policy.action_map().scale(j));
    centres.push_back(policy.action_map().centre(j));
  }
  return add_scaling(circuit, own, scales, centres);
}

Wires add_sum(Circuit& circuit, const Wires& left, const Wires& right) {
  const Index size = std::ssize(left);
  Table<double> matrix(size, 2 * size);
  for (Index k = 0; k < size; ++k) matrix[k][k] = matrix[k][size + k] = 1;
  return add_affine(circuit, joined(left, right), std::move(matrix), std::vector(size, 0.0));
}

}  // namespace

ClosedLoop::ClosedLoop(const World& world, const std::shared_ptr<const Stage>& learned,
                       const Policy& policy, Approximation method, double widening)
    : circuit(world.states()) {
  const auto observed = [&](const Wires& state) {
    return world.observer() ? circuit.add(observation_stage(world.observer()), state) : state;
  };
  const Wires state = wires_in({0, world.states()});
  const Wires observation = observed(state);
  const Wires seen_circles = add_circles(circuit, observation, policy.options().angles);
  const Wires action = add_policy(circuit, policy, observation, seen_circles);

  if (learned) {
    // Circles that were made twice would lose the covariance between the two.
    const bool same = !world.observer() && world.state_angles() == policy.options().angles;
    const Wires circles = same ? seen_circles : add_circles(circuit, state, world.state_angles());
    next = add_sum(circuit, state,
                   circuit.add(learned, model_inputs(world, state, circles, action), method));
  } else {
    next = circuit.add(dynamics_stage(world.dynamics()), joined(state, action), method);
  }

  std::optional<Reward> form = world.reward();
  if (!form) {
    reward = add_negated_cost(circuit, world.physics().cost(), joined(state, action));
    return;
  }
  for (double& scale : form->scales) scale /= form->saturates != 0 ? widening : 1;
  reward = add_reward(circuit, *form, observed(next), world.reward_angles(), action);
}

Wires model_inputs(const World& world, const Wires& state, const Wires& circles,
                   const Wires& action) {
  return joined(joined(without_angles(state, world.state_angles()), circles), action);
}

void require_differentiable(const Policy& policy, std::string_view algorithm) {
  const PolicyOptions& options = policy.options();
  if (options.bounded || (!options.squash && (options.kind == "linear" || options.kind == "mlp")))
    return;
  fail(algorithm, " cannot start from ", options.squash ? "SAC's policy" : "a policy on a grid",
       ". Start from a 'linear' or 'mlp' policy, or from that of a model-based agent.");
}

}  // namespace policysearch
