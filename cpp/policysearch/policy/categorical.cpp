#include "policysearch/base/lane_noise.hpp"
#include "policysearch/policy/distribution.hpp"

namespace policysearch {
namespace {

using namespace simd;

// One choice, for one packet of samples.
class Softmax {
 public:
  Softmax(const Head& head, Range logits, Index lane)
      : logits_(head.outputs[logits.begin] + lane), count_(logits.size()), largest_(logit(0)) {
    for (Index k = 1; k < count_; ++k) largest_ = max(largest_, logit(k));
    Floats total = 0;
    for (Index k = 0; k < count_; ++k) total += exp(logit(k) - largest_);
    log_total_ = log(total);
  }

  Floats log_p(Index k) const { return logit(k) - largest_ - log_total_; }

  Floats log_p_of(Floats chosen) const {
    Floats result = 0;
    for (Index k = 0; k < count_; ++k) result = select(chosen == k, log_p(k), result);
    return result;
  }

  Floats entropy() const {
    Floats total = 0;
    for (Index k = 0; k < count_; ++k) total -= exp(log_p(k)) * log_p(k);
    return total;
  }

 private:
  Floats logit(Index k) const { return load(logits_ + k * kTile); }

  const float* logits_;
  Index count_;
  Floats largest_;
  Floats log_total_;
};

class Categorical final : public Distribution {
 public:
  explicit Categorical(const std::vector<Index>& counts) {
    for (const Index count : counts) {
      const Index first = choices_.empty() ? 0 : choices_.back().end;
      choices_.push_back({first, first + count});
    }
  }

  Index outputs() const override { return choices_.back().end; }
  Index parameters() const override { return 0; }

  void mode(const Head& head, Block actions) const override {
    for (Index i = 0; const Range logits : choices_) {
      for (Index lane = 0; lane < head.count; lane += kLanes) {
        Floats best = 0;
        Floats largest = load(head.outputs[logits.begin] + lane);
        for (Index k = 1; k < logits.size(); ++k) {
          const Floats logit = load(head.outputs[logits.begin + k] + lane);
          best = select(logit > largest, k, best);
          largest = max(largest, logit);
        }
        store(actions[i] + lane, best);
      }
      ++i;
    }
  }

  void sample(const Head& head, const Draws& draws, Block actions,
              TileRow& log_probs) const override {
    for (Index lane = 0; lane < head.count; lane += kLanes) {
      LaneNoise noise(draws.from(lane), Purpose::kExploration, head.count - lane);
      store(&log_probs[lane], sum_over_choices([&](Index i, Range logits) {
        const Softmax softmax(head, logits, lane);
        Floats left = noise.uniform();
        Floats chosen = 0;
        for (Index k = 0; k + 1 < logits.size(); ++k) {
          left -= exp(softmax.log_p(k));
          chosen += zero_unless(left > 0, 1);
        }
        store(actions[i] + lane, chosen);
        return softmax.log_p_of(chosen);
      }));
    }
  }

  void log_prob(const Head& head, Block actions, TileRow& log_probs) const override {
    for (Index lane = 0; lane < head.count; lane += kLanes) {
      store(&log_probs[lane], sum_over_choices([&](Index i, Range logits) {
        return Softmax(head, logits, lane).log_p_of(load(actions[i] + lane));
      }));
    }
  }

  void entropy(const Head& head, TileRow& entropies) const override {
    for (Index lane = 0; lane < head.count; lane += kLanes) {
      store(&entropies[lane], sum_over_choices([&](Index, Range logits) {
        return Softmax(head, logits, lane).entropy();
      }));
    }
  }

  void divergence(const Head& from, const Head& to, TileRow& divergences) const override {
    for (Index lane = 0; lane < from.count; lane += kLanes) {
      store(&divergences[lane], sum_over_choices([&](Index, Range logits) {
        const Softmax p(from, logits, lane);
        const Softmax q(to, logits, lane);
        // Adding Σ (q - p) = 0 cancels the rounding of the two normalisers, which would
        // otherwise swamp a small divergence.
        Floats total = 0;
        for (Index k = 0; k < logits.size(); ++k) {
          const Floats gap = q.log_p(k) - p.log_p(k);
          const Floats series = gap * gap * fma(gap, fma(gap, 1.0 / 24, 1.0 / 6), 0.5);
          const Floats mass = exp(p.log_p(k));
          total += select(abs(gap) < 0.05, mass * series, exp(q.log_p(k)) - mass * (1 + gap));
        }
        return total;
      }));
    }
  }

  void backward(const Head& head, Block actions, const TileRow& weights, float entropy_weight,
                Block output_gradient, float* /*parameter_gradient*/) const override {
    for (Index i = 0; const Range logits : choices_) {
      for (Index lane = 0; lane < head.count; lane += kLanes) {
        const Softmax softmax(head, logits, lane);
        const Floats chosen = load(actions[i] + lane);
        const Floats entropy = entropy_weight != 0 ? softmax.entropy() : 0;
        for (Index k = 0; k < logits.size(); ++k) {
          const Floats log_p = softmax.log_p(k);
          const Floats p = zero_unless(log_p > -40, exp(log_p));  // subnormal numbers are slow
          store(output_gradient[logits.begin + k] + lane,
                load(&weights[lane]) * (zero_unless(chosen == k, 1) - p) -
                    entropy_weight * p * (log_p + entropy));
        }
      }
      ++i;
    }
  }

 private:
  template <class Term>
  Floats sum_over_choices(const Term& term) const {
    Floats total = 0;
    for (Index i = 0; const Range logits : choices_) total += term(i++, logits);
    return total;
  }

  std::vector<Range> choices_;
};

}  // namespace

std::shared_ptr<const Distribution> make_categorical(const std::vector<Index>& counts) {
  return std::make_shared<Categorical>(counts);
}

}  // namespace policysearch
