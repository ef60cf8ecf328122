#include "policysearch/policy/critic_pass.hpp"

#include "policysearch/base/simd.hpp"
#include "policysearch/function/mlp.hpp"

namespace policysearch {

using namespace simd;

Approximator make_critic(const Space& observations, Index actions, const FunctionOptions& options,
                         Random random) {
  Approximator critic(observations, 1, options, {0, actions});
  critic.initialize(random, 0);
  return critic;
}

CriticPass::CriticPass(std::span<const Approximator> critics, Rows<const double> observations,
                       const Samples& samples, Block actions)
    : critics_(critics), first_(critics[0].function(), samples) {
  critics[0].load(observations, first_.inputs);
  std::copy_n(actions.data, actions.rows * kTile, first_.inputs[first_.inputs.rows - actions.rows]);
  critics[0].forward(first_);
  std::copy_n(first_.outputs.data, kTile, values_.begin());
  if (critics.size() == 1) return;

  Pass& second = second_.emplace(critics[1].function(), samples);
  second.inputs = first_.inputs;
  critics[1].forward(second);
  for (Index lane = 0; lane < samples.count; lane += kLanes) {
    store(&values_[lane], min(load(&values_[lane]), load(second.outputs.data + lane)));
  }
}

void CriticPass::add_gradient(const TileRow& weights, float* gradient) {
  std::ranges::copy(weights, first_.output_gradient.data);
  critics_[0].backward(first_, gradient);
}

void CriticPass::add_regression_gradients(const TileRow& targets, const TileRow& weights,
                                          std::span<Buffer<float>> gradients) {
  for (std::size_t critic = 0; critic < critics_.size(); ++critic) {
    Pass& own = pass(critic);
    for (Index lane = 0; lane < own.count; lane += kLanes) {
      const Floats error = load(&targets[lane]) - load(own.outputs.data + lane);
      store(own.output_gradient.data + lane, load(&weights[lane]) * error);
    }
    critics_[critic].backward(own, gradients[critic].data());
  }
}

void CriticPass::action_gradient(float weight, Block gradient) {
  const ScratchBlock part(gradient.rows);
  std::ranges::fill(gradient.flat(), 0.0F);
  for (std::size_t critic = 0; critic < critics_.size(); ++critic) {
    Pass& own = pass(critic);
    for (Index lane = 0; lane < own.count; lane += kLanes) {
      const Mask first_is_least = load(first_.outputs.data + lane) == load(&values_[lane]);
      store(own.output_gradient.data + lane,
            critic == 0 ? zero_unless(first_is_least, weight) : select(first_is_least, 0, weight));
    }
    static_cast<const Mlp&>(critics_[critic].function())
        .input_gradient(critics_[critic].parameters().data(), own, own.inputs.rows - gradient.rows,
                        part);
    for (Index row = 0; row < gradient.rows; ++row) {
      for (Index lane = 0; lane < own.count; lane += kLanes) {
        store(gradient[row] + lane, load(gradient[row] + lane) + load(part[row] + lane));
      }
    }
  }
}

}  // namespace policysearch
