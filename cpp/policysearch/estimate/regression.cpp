#include "policysearch/estimate/regression.hpp"

#include "policysearch/base/error.hpp"

namespace policysearch {

void Regression::set_batch(Critic& critic, Rows<const double> observations,
                           std::span<const double> targets, ThreadPool& pool) {
  critic.adapt_to_targets(targets, targets_);
  critic.approximator().normalize(observations, inputs_, pool);
}

void Regression::train(Critic& critic, Optimizer& optimizer, const Schedule& schedule,
                       const Random& random, ThreadPool& pool) {
  Approximator& function = critic.approximator();
  const auto step = [&](Chosen rows) {
    const float scale = 1 / static_cast<float>(rows.size());
    const auto add_errors = [&](Chosen tile, float* gradient) {
      Pass pass(function.function(), std::ssize(tile));
      function.forward(inputs_.view(), tile, pass);
      std::fill_n(pass.output_gradient[0], kTile, 0.0F);
      for (Index i = 0; i < pass.count; ++i) {
        pass.output_gradient[0][i] = scale * (targets_[tile[i]] - pass.outputs[0][i]);
      }
      function.backward(pass, gradient);
    };
    optimizer.ascend(function.parameters(), sum_.over(rows, function.size(), pool, add_errors),
                     schedule.learning_rate);
  };
  order_.for_each_minibatch(inputs_.rows(), schedule.batch_size, schedule.epochs, random, step);
}

void fit_critic(Critic& critic, Rows<const double> observations, std::span<const double> targets,
                std::optional<Index> epochs, Index batch_size, double learning_rate,
                std::uint64_t seed, ThreadPool& pool) {
  if (targets.empty()) fail("There must be at least one observation to fit.");
  if (!all_finite(targets)) fail("The targets must be finite.");
  if (epochs.value_or(1) < 1 || batch_size < 1 || !(learning_rate > 0)) {
    fail("epochs, batch_size and learning_rate must be positive.");
  }
  batch_size = std::min(batch_size, observations.rows);
  const Index passes = epochs.value_or(std::max<Index>(3, 4000 * batch_size / observations.rows));
  Critic fitted = critic;
  fitted.approximator().adapt(Moments(observations));
  Optimizer optimizer("adam", fitted.approximator().size());
  Regression regression;
  regression.set_batch(fitted, observations, targets, pool);
  for (Index epoch = 0; epoch < passes; ++epoch) {
    const double left = 1 - static_cast<double>(epoch) / static_cast<double>(passes);
    regression.train(fitted, optimizer, {1, batch_size, learning_rate * left * left},
                     Random(seed, Purpose::kShuffle, epoch), pool);
  }
  if (!all_finite(fitted.approximator().parameters())) {
    fail<NumericalError>("The fit diverged, and the critic is as it was. Lower learning_rate.");
  }
  critic = std::move(fitted);
}

}  // namespace policysearch
