#include <cmath>

#include "policysearch/base/lane_noise.hpp"
#include "policysearch/policy/distribution.hpp"

namespace policysearch {
namespace {

using namespace simd;

constexpr double kHalfLogTwoPi = 0.9189385332046727;

class Gaussian final : public Distribution {
 public:
  explicit Gaussian(Index size) : size_(size) {}

  Index outputs() const override { return size_; }
  Index parameters() const override { return size_; }

  void mode(const Head& head, Block actions) const override {
    std::copy_n(head.outputs.data, size_ * kTile, actions.data);
  }

  void sample(const Head& head, const Draws& draws, Block actions,
              TileRow& log_probs) const override {
    for (Index lane = 0; lane < head.count; lane += kLanes) {
      LaneNoise noise(draws.from(lane), Purpose::kExploration, head.count - lane);
      Floats total = 0;
      for (Index i = 0; i < size_; ++i) {
        const Floats z = noise.normal();
        store(actions[i] + lane,
              fma(exp(Floats(head.parameters[i])), z, load(head.outputs[i] + lane)));
        total += log_density(z, head.parameters[i]);
      }
      store(&log_probs[lane], total);
    }
  }

  void log_prob(const Head& head, Block actions, TileRow& log_probs) const override {
    log_probs.fill(0);
    for (Index i = 0; i < size_; ++i) {
      const Floats precision = std::exp(-head.parameters[i]);
      for (Index lane = 0; lane < head.count; lane += kLanes) {
        const Floats z = (load(actions[i] + lane) - load(head.outputs[i] + lane)) * precision;
        store(&log_probs[lane], load(&log_probs[lane]) + log_density(z, head.parameters[i]));
      }
    }
  }

  void entropy(const Head& head, TileRow& entropies) const override {
    double total = 0;
    for (Index i = 0; i < size_; ++i) total += head.parameters[i] + kHalfLogTwoPi + 0.5;
    entropies.fill(static_cast<float>(total));
  }

  void divergence(const Head& from, const Head& to, TileRow& divergences) const override {
    divergences.fill(0);
    for (Index i = 0; i < size_; ++i) {
      const double log_ratio = static_cast<double>(from.parameters[i]) - to.parameters[i];
      const Floats from_spread = 0.5 * std::expm1(2 * log_ratio) - log_ratio;
      const Floats precision = std::exp(-to.parameters[i]);
      for (Index lane = 0; lane < from.count; lane += kLanes) {
        const Floats z = (load(from.outputs[i] + lane) - load(to.outputs[i] + lane)) * precision;
        store(&divergences[lane], load(&divergences[lane]) + fma(0.5 * z, z, from_spread));
      }
    }
  }

  void backward(const Head& head, Block actions, const TileRow& weights, float entropy_weight,
                Block output_gradient, float* parameter_gradient) const override {
    for (Index i = 0; i < size_; ++i) {
      const Floats precision = std::exp(-head.parameters[i]);
      Floats by_log_std = 0;
      for (Index lane = 0; lane < head.count; lane += kLanes) {
        const Floats weight = load(&weights[lane]);
        const Floats z = (load(actions[i] + lane) - load(head.outputs[i] + lane)) * precision;
        store(output_gradient[i] + lane, weight * z * precision);
        by_log_std += zero_unless(first_lanes(head.count - lane), weight * fma(z, z, -1));
      }
      parameter_gradient[i] += sum(by_log_std) + entropy_weight * static_cast<float>(head.count);
    }
  }

 private:
  static Floats log_density(Floats z, float log_std) {
    return fma(-0.5 * z, z, -log_std - kHalfLogTwoPi);
  }

  Index size_;
};

}  // namespace

std::shared_ptr<const Distribution> make_gaussian(Index size) {
  return std::make_shared<Gaussian>(size);
}

}  // namespace policysearch
