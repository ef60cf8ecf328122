#include "policysearch/estimate/imitation.hpp"

#include <cmath>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/estimate/gradient_sum.hpp"

namespace policysearch {

Lessons::Lessons(const Spaces& spaces)
    : observations(0, spaces.observation.size()),
      targets(0, spaces.action.size()),
      precisions(0, spaces.action.size() * spaces.action.size()) {}

void Lessons::append(const Lessons& more) {
  observations.append(more.observations.view());
  targets.append(more.targets.view());
  precisions.append(more.precisions.view());
}

void Lessons::persist(const Archive& archive) {
  archive.growing("observations", observations);
  archive.growing("targets", targets);
  archive.growing("precisions", precisions);
  archive.require(observations.rows() == size() && precisions.rows() == size(), "targets");
}

void Imitation::train(Policy& policy, Optimizer& optimizer, const Lessons& lessons, Random random,
                      ThreadPool& pool) const {
  Approximator& function = policy.approximator();
  const Space& space = policy.spaces().action;
  const Index m = space.size();
  Table<float> bounds(2, m);
  policy.action_map().to_own({space.low.data(), 1, m}, bounds.slice({0, 1}));
  policy.action_map().to_own({space.high.data(), 1, m}, bounds.slice({1, 2}));
  Table<float> inputs;
  function.normalize(lessons.observations.view(), inputs, pool);

  const float scale = 1 / static_cast<float>(batch_size);
  const bool weighted = lessons.precisions.rows() > 0;
  const auto add_errors = [&](Chosen tile, float* gradient) {
    Pass pass(function.function(), std::ssize(tile));
    function.forward(inputs.view(), tile, pass);
    std::ranges::fill(pass.output_gradient.flat(), 0.0F);
    for (Index lane = 0; lane < pass.count; ++lane) {
      for (Index j = 0; j < m; ++j) {
        const float target = lessons.targets[tile[lane]][j];
        const float error = target - pass.outputs[j][lane];
        if (error > 0 ? target <= bounds[0][j] : target >= bounds[1][j]) continue;
        if (!weighted) pass.output_gradient[j][lane] = scale * error;
        for (Index i = 0; weighted && i < m; ++i) {
          pass.output_gradient[i][lane] +=
              scale * lessons.precisions[tile[lane]][j * m + i] * error;
        }
      }
    }
    function.backward(pass, gradient);
  };
  GradientSum sum;
  follow(policy, optimizer, lessons.size(), random, [&](Chosen rows) -> const auto& {
    return sum.over(rows, function.size(), pool, add_errors);
  });
}

void Imitation::follow(Policy& policy, Optimizer& optimizer, Index count, Random random,
                       FunctionRef<const Buffer<float>&(Chosen rows)> gradient) const {
  Buffer<Index> rows(batch_size);
  for (Index step = 0; step < steps; ++step) {
    poll_interrupt();
    for (Index& row : rows) row = random.below(count);
    const double left = 1 - static_cast<double>(step) / static_cast<double>(steps);
    optimizer.ascend(policy.approximator().parameters(), gradient(rows), learning_rate * left);
  }
}

}  // namespace policysearch
