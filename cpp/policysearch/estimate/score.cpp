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

void ScoreSum::by_episode(const Policy& policy, std::span<const Range> episodes,
                          std::span<const double> weights, double entropy_weight,
                          std::vector<Buffer<float>>& sums, ThreadPool& pool) {
  const Index size = policy.approximator().size();
  const Chosen rows = order_.all(inputs_.rows());
  sums.resize(episodes.size());
  // A task takes enough episodes to be worth handing over.
  const Index group = ceil_div(std::ssize(episodes) * 16384, inputs_.rows() * (size + 16));
  pool.run_pieces(std::ssize(episodes), group, [&](Range part) {
    for (Index episode = part.begin; episode < part.end; ++episode) {
      sums[episode].assign(size, 0);
      for (Index tile = 0; tile * kTile < episodes[episode].size(); ++tile) {
        add_tile(policy, slice(rows, episodes[episode].piece(tile, kTile)),
                 FixedWeights{weights, 1}, entropy_weight, sums[episode].data());
      }
    }
  });
}

void ScoreSum::log_probs(const Policy& policy, Chosen rows, std::span<float> log_probs,
                         ThreadPool& pool) const {
  const Approximator& approximator = policy.approximator();
  approximator.for_each_tile(std::ssize(rows), pool, [&](Range tile) {
    Pass pass(approximator.function(), tile.size());
    const ScratchBlock actions(actions_.columns);
    TileRow values;
    approximator.forward(inputs_.view(), slice(rows, tile), pass);
    load_block(actions_, slice(rows, tile), actions);
    policy.distribution().log_prob(policy.head(pass), actions, values);
    std::copy_n(values.begin(), tile.size(), &log_probs[tile.begin]);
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
