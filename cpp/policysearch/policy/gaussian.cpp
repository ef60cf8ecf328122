#include <cmath>

#include "policysearch/base/lane_noise.hpp"
#include "policysearch/policy/distribution.hpp"

namespace policysearch {
namespace {

using namespace simd;

constexpr double kHalfLogTwoPi = 0.9189385332046727;

// One action's log standard deviation is a parameter.
struct SharedSpread {
  static constexpr bool kIsOutput = false;

  struct Row {
    Floats log_value;
    Floats inverse;
    Floats log_std(Index /*lane*/) const { return log_value; }
    Floats precision(Index /*lane*/) const { return inverse; }
  };

  static Row of(const Head& head, Index i) {
    return {head.parameters[i], std::exp(-head.parameters[i])};
  }
};

// It is an output, after the means, and is kept within limits.
struct OutputSpread {
  static constexpr bool kIsOutput = true;
  static constexpr double kLeast = -14, kMost = 2;

  struct Row {
    const float* outputs;
    float offset;
    Floats unbounded(Index lane) const { return load(outputs + lane) + offset; }
    Floats log_std(Index lane) const {
      return clamp(unbounded(lane), kLeast, kMost + std::max(offset, 0.0F));
    }
    Floats precision(Index lane) const { return exp(-log_std(lane)); }
  };

  Row of(const Head& head, Index i) const {
    return {head.outputs[head.outputs.rows / 2 + i], offset};
  }

  float offset;
};

template <class Spread>
class Normals final : public Gaussian {
 public:
  Normals(Index size, Spread spread) : size_(size), spread_(spread) {}

  Index outputs() const override { return Spread::kIsOutput ? 2 * size_ : size_; }
  Index parameters() const override { return Spread::kIsOutput ? 0 : size_; }

  void mode(const Head& head, Block actions) const override {
    for (Index i = 0; i < size_; ++i) {
      for (Index lane = 0; lane < head.count; lane += kLanes)
        store(actions[i] + lane, load(head.outputs[i] + lane));
    }
  }

  void sample(const Head& head, const Draws& draws, Block actions,
              TileRow& log_probs) const override {
    for (Index lane = 0; lane < head.count; lane += kLanes) {
      LaneNoise noise(draws.from(lane), Purpose::kExploration, head.count - lane);
      Floats total = 0;
      for (Index i = 0; i < size_; ++i) {
        const Floats z = noise.normal();
        const Floats log_std = spread_.of(head, i).log_std(lane);
        store(actions[i] + lane, fma(exp(log_std), z, load(head.outputs[i] + lane)));
        total += log_density(z, log_std);
      }
      store(&log_probs[lane], total);
    }
  }

  void log_prob(const Head& head, Block actions, TileRow& log_probs) const override {
    sum_over_actions(head, log_probs, [&](Index i, Index lane, const auto& spread) {
      const Floats gap = load(actions[i] + lane) - load(head.outputs[i] + lane);
      return log_density(gap * spread.precision(lane), spread.log_std(lane));
    });
  }

  void entropy(const Head& head, TileRow& entropies) const override {
    sum_over_actions(head, entropies, [&](Index, Index lane, const auto& spread) {
      return spread.log_std(lane) + (kHalfLogTwoPi + 0.5);
    });
  }

  void divergence(const Head& from, const Head& to, TileRow& divergences) const override {
    sum_over_actions(to, divergences, [&](Index i, Index lane, const auto& spread) {
      const Floats gap = load(from.outputs[i] + lane) - load(to.outputs[i] + lane);
      const Floats z = gap * spread.precision(lane);
      const Floats log_ratio = spread_.of(from, i).log_std(lane) - spread.log_std(lane);
      return 0.5 * fma(z, z, exp_beyond_linear(2 * log_ratio));
    });
  }

  void backward(const Head& head, Block actions, const TileRow& weights, float entropy_weight,
                Block output_gradient, float* parameter_gradient) const override {
    write_gradient(
        head, output_gradient, parameter_gradient, [&](Index i, Index lane, Floats precision) {
          const Floats weight = load(&weights[lane]);
          const Floats z = (load(actions[i] + lane) - load(head.outputs[i] + lane)) * precision;
          return Slopes{weight * z * precision, fma(weight, fma(z, z, -1), entropy_weight)};
        });
  }

  void pathwise_backward(const Head& head, Block actions, Block action_gradient,
                         float entropy_weight, Block output_gradient,
                         float* parameter_gradient) const override {
    write_gradient(head, output_gradient, parameter_gradient, [&](Index i, Index lane, Floats) {
      const Floats slope = load(action_gradient[i] + lane);
      const Floats noise = load(actions[i] + lane) - load(head.outputs[i] + lane);
      return Slopes{slope, fma(slope, noise, entropy_weight)};
    });
  }

  // The Fisher matrix of one normal is 1 / σ² for its mean and 2 for its log σ.
  Index fisher_rank() const override { return outputs(); }

  void fisher_factor(const Head& head, Index column, Block factor) const override {
    const auto spread = spread_.of(head, column % size_);
    for (Index lane = 0; lane < head.count; lane += kLanes) {
      for (Index row = 0; row < factor.rows; ++row) store(factor[row] + lane, 0);
      store(factor[column] + lane,
            column < size_ ? spread.precision(lane) : within_limits(spread, lane, std::sqrt(2.0)));
    }
  }

  void fisher_product(const Head& head, Block change, Block product) const override {
    for (Index row = 0; row < change.rows; ++row) {
      const auto spread = spread_.of(head, row % size_);
      for (Index lane = 0; lane < head.count; lane += kLanes) {
        const Floats information = row < size_ ? spread.precision(lane) * spread.precision(lane)
                                               : within_limits(spread, lane, 2);
        store(product[row] + lane, information * load(change[row] + lane));
      }
    }
  }

 private:
  struct Slopes {
    Floats by_mean;
    Floats by_log_std;
  };

  static Floats log_density(Floats z, Floats log_std) {
    return fma(-0.5 * z, z, -log_std - kHalfLogTwoPi);
  }

  static Floats within_limits(const Spread::Row& spread, Index lane, Floats slope) {
    if constexpr (Spread::kIsOutput) {
      return zero_unless(spread.unbounded(lane) == spread.log_std(lane), slope);
    }
    return slope;
  }

  template <class Term>
  void sum_over_actions(const Head& head, TileRow& sums, const Term& term) const {
    sums.fill(0);
    for (Index i = 0; i < size_; ++i) {
      const auto spread = spread_.of(head, i);
      for (Index lane = 0; lane < head.count; lane += kLanes) {
        store(&sums[lane], load(&sums[lane]) + term(i, lane, spread));
      }
    }
  }

  template <class SlopesOf>
  void write_gradient(const Head& head, Block output_gradient, float* parameter_gradient,
                      const SlopesOf& slopes_of) const {
    for (Index i = 0; i < size_; ++i) {
      const auto spread = spread_.of(head, i);
      Floats total = 0;
      for (Index lane = 0; lane < head.count; lane += kLanes) {
        const Slopes slopes = slopes_of(i, lane, spread.precision(lane));
        store(output_gradient[i] + lane, slopes.by_mean);
        const Floats by_spread = within_limits(spread, lane, slopes.by_log_std);
        if (Spread::kIsOutput) store(output_gradient[size_ + i] + lane, by_spread);
        total += zero_unless(first_lanes(head.count - lane), by_spread);
      }
      if (!Spread::kIsOutput) parameter_gradient[i] += sum(total);
    }
  }

  Index size_;
  Spread spread_;
};

}  // namespace

std::shared_ptr<const Distribution> make_gaussian(Index size) {
  return std::make_shared<Normals<SharedSpread>>(size, SharedSpread());
}

std::shared_ptr<const Distribution> make_varying_gaussian(Index size, double initial_std) {
  const OutputSpread spread{static_cast<float>(std::log(initial_std))};
  return std::make_shared<Normals<OutputSpread>>(size, spread);
}

}  // namespace policysearch
