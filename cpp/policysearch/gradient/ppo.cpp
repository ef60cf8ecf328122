// Proximal policy optimisation (Schulman, Wolski, Dhariwal, Radford and Klimov 2017): several
// epochs of minibatch steps on a surrogate that stops rewarding a probability ratio once it leaves
// 1 ± ε.
#include <cmath>

#include "policysearch/base/simd.hpp"
#include "policysearch/gradient/on_policy.hpp"
#include "policysearch/gradient/rules.hpp"
#include "policysearch/learner/step_learner.hpp"

namespace policysearch {
namespace {

struct PpoOptions : RolloutOptions {
  Index epochs = 5;
  Index batch_size = 256;
  double clip_range = 0.2;

  PpoOptions() {
    num_envs = 32;
    target_kl = 0.005;
    max_grad_norm = 0.5;
  }

  void declare(OptionTable& table) {
    table.add("epochs", &epochs, kCount, "Passes over each rollout.");
    table.add("batch_size", &batch_size, kCount, "Samples in each gradient step.");
    table.add("clip_range", &clip_range, kPositive, "How far a probability ratio may gain from 1.");
    RolloutOptions::declare(table);
  }
};

class Ppo final : public OnPolicyRule {
 public:
  using Options = PpoOptions;

  Ppo(const Setup& setup, const Options& options)
      : OnPolicyRule(setup, options, options.need(), true), options_(options) {}

 private:
  Metrics improve(const Transitions& batch, ScoreSum& scores, ThreadPool& pool) override {
    estimate_.compute(batch, critic(), options_.gamma, options_.gae_lambda, pool);
    const double explained =
        explained_variance(estimate_.advantages.flat(), estimate_.targets.flat());
    standardize(estimate_.advantages.flat());

    clipped_ = 0;
    const auto step = [&](Chosen rows) {
      const double scale = 1 / static_cast<double>(rows.size());
      const auto weigh = [&](Chosen tile, const TileRow& log_probs, TileRow& weights) {
        surrogate_weights(batch, tile, log_probs, scale, weights);
      };
      ascend(scores.over(policy(), rows, weigh, options_.entropy_weight * scale, pool));
    };
    side_by_side(
        pool, options_.batch_size,
        [&] {
          order_.for_each_minibatch(batch.size(), options_.batch_size, options_.epochs, random(),
                                    step);
        },
        [&] {
          fit_critic(batch, estimate_.targets.flat(), options_.epochs, options_.batch_size, pool);
        });

    const double samples = static_cast<double>(batch.size()) * static_cast<double>(options_.epochs);
    return {{"clip_fraction", static_cast<double>(clipped_) / samples},
            {"explained_variance", explained}};
  }

  // The gradient of min(r A, clip(r, 1 - ε, 1 + ε) A) is r A ∇ log π where the first term is the
  // smaller, and zero elsewhere.
  void surrogate_weights(const Transitions& batch, Chosen tile, const TileRow& log_probs,
                         double scale, TileRow& weights) {
    using namespace simd;
    constexpr double kLargestLogRatio = 20;  // keeps the ratio finite
    TileRow old_log_probs{};
    TileRow advantages{};
    for (std::size_t i = 0; i < tile.size(); ++i) {
      old_log_probs[i] = *batch.log_probs[tile[i]];
      advantages[i] = static_cast<float>(*estimate_.advantages[tile[i]]);
    }
    const Floats epsilon = options_.clip_range;
    Floats clipped = 0;
    for (Index lane = 0; lane < std::ssize(tile); lane += kLanes) {
      const Floats advantage = load(&advantages[lane]);
      const Floats ratio = exp(clamp(load(&log_probs[lane]) - load(&old_log_probs[lane]),
                                     -kLargestLogRatio, kLargestLogRatio));
      const Floats bounded = clamp(ratio, 1 - epsilon, 1 + epsilon);
      store(&weights[lane],
            zero_unless(ratio * advantage <= bounded * advantage, ratio * advantage * scale));
      clipped += zero_unless(first_lanes(std::ssize(tile) - lane) & (abs(ratio - 1) > epsilon), 1);
    }
    clipped_.fetch_add(static_cast<Index>(sum(clipped)), std::memory_order_relaxed);
  }

  Options options_;
  AdvantageEstimate estimate_;
  RowOrder order_;
  alignas(kPacketBytes) std::atomic<Index> clipped_ = 0;
};

}  // namespace

Algorithm ppo() {
  return step_algorithm<Ppo>("PPO", "Proximal policy optimisation: the one to try first.", 600'000);
}

}  // namespace policysearch
