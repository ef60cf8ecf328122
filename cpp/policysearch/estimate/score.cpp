#include "policysearch/estimate/score.hpp"

namespace policysearch {
namespace {

Table<float> own_actions(const Policy& policy, Rows<const double> actions) {
  Table<float> own(actions.rows, actions.columns);
  policy.action_map().to_own(actions, own.view());
  return own;
}

}  // namespace

void ScoreSum::set_batch(const Policy& policy, Rows<const double> observations,
                         Rows<const float> actions, ThreadPool& pool) {
  policy.approximator().normalize(observations, inputs_, pool);
  actions_ = actions;
}

void ScoreSum::add_tile(const Policy& policy, Chosen tile, Weigh weigh, double entropy_weight,
                        float* gradient) const {
  const Approximator& approximator = policy.approximator();
  Pass pass(approximator.function(), std::ssize(tile));
  approximator.forward(inputs_.view(), tile, pass);
  const Head head = policy.head(pass);
  const ScratchBlock actions(actions_.columns);
  load_block(actions_, tile, actions);

  TileRow log_probs;
  TileRow weights{};
  policy.distribution().log_prob(head, actions, log_probs);
  weigh(tile, log_probs, weights);
  policy.distribution().backward(head, actions, weights, static_cast<float>(entropy_weight),
                                 pass.output_gradient,
                                 gradient + approximator.function().shape().parameters);
  approximator.backward(pass, gradient);
}

const Buffer<float>& ScoreSum::over(const Policy& policy, Chosen rows, Weigh weigh,
                                    double entropy_weight, ThreadPool& pool) {
  return sum_.over(rows, policy.approximator().size(), pool, [&](Chosen tile, float* gradient) {
    add_tile(policy, tile, weigh, entropy_weight, gradient);
  });
}

void scores(const Policy& policy, Rows<const double> observations, Rows<const double> actions,
            Rows<double> scores, ThreadPool& pool) {
  const Table<float> own = own_actions(policy, actions);
  ScoreSum sum;
  sum.set_batch(policy, observations, own.view(), pool);
  const auto one = [](Chosen /*tile*/, const TileRow& /*log_probs*/, TileRow& weights) {
    weights[0] = 1;
  };
  pool.run_pieces(scores.rows, kTile, [&](Range rows) {
    Buffer<float> score(scores.columns);
    for (Index row = rows.begin; row < rows.end; ++row) {
      std::ranges::fill(score, 0.0F);
      sum.add_tile(policy, Chosen(&row, 1), one, 0, score.data());
      std::ranges::copy(score, scores[row]);
    }
  });
}

void mean_weighted_score(const Policy& policy, Rows<const double> observations,
                         Rows<const double> actions, std::span<const double> weights,
                         std::span<double> gradient, ThreadPool& pool) {
  const Table<float> own = own_actions(policy, actions);
  ScoreSum sum;
  RowOrder order;
  sum.set_batch(policy, observations, own.view(), pool);
  const double scale = 1 / static_cast<double>(observations.rows);
  std::ranges::copy(
      sum.over(policy, order.all(observations.rows), FixedWeights{weights, scale}, 0, pool),
      gradient.begin());
}

}  // namespace policysearch
