#include "policysearch/base/lane_noise.hpp"
#include "policysearch/policy/distribution.hpp"

namespace policysearch {
namespace {

using namespace simd;

// The outputs of one choice, for one packet of samples.
class Outputs {
 public:
  Outputs(const Head& head, Range rows, Index lane)
      : first_(head.outputs[rows.begin] + lane), count_(rows.size()), largest_(output(0)) {
    for (Index k = 1; k < count_; ++k) largest_ = max(largest_, output(k));
  }

  Index count() const { return count_; }
  Floats below_largest(Index k) const { return output(k) - largest_; }

 private:
  Floats output(Index k) const { return load(first_ + k * kTile); }

  const float* first_;
  Index count_;
  Floats largest_;
};

class Softmax : public Outputs {
 public:
  static constexpr bool kHasGradient = true;

  Softmax(const Head& head, Range rows, Index lane) : Outputs(head, rows, lane) {
    Floats total = 0;
    for (Index k = 0; k < count(); ++k) total += exp(below_largest(k));
    log_total_ = log(total);
  }

  Floats log_p(Index k) const { return below_largest(k) - log_total_; }
  Floats p(Index k) const {
    return zero_unless(log_p(k) > -40, exp(log_p(k)));
  }  // subnormal numbers are slow

 private:
  Floats log_total_;
};

class EpsilonGreedy : public Outputs {
 public:
  static constexpr bool kHasGradient = false;

  EpsilonGreedy(const Head& head, Range rows, Index lane)
      : Outputs(head, rows, lane), other_(head.epsilon / static_cast<float>(count())) {
    Floats ties = 0;
    for (Index k = 0; k < count(); ++k) ties += zero_unless(below_largest(k) == 0, 1);
    best_ = other_ + (1 - head.epsilon) / ties;
  }

  Floats log_p(Index k) const { return log(max(p(k), 1e-37)); }
  Floats p(Index k) const { return select(below_largest(k) == 0, best_, other_); }

 private:
  Floats other_;
  Floats best_;
};

Floats log_p_of(const auto& choice, Floats chosen) {
  Floats result = 0;
  for (Index k = 0; k < choice.count(); ++k) result = select(chosen == k, choice.log_p(k), result);
  return result;
}

Floats entropy_of(const auto& choice) {
  Floats total = 0;
  for (Index k = 0; k < choice.count(); ++k) total -= choice.p(k) * choice.log_p(k);
  return total;
}

template <class Choice>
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
        const Choice choice(head, logits, lane);
        Floats left = noise.uniform();
        Floats chosen = 0;
        for (Index k = 0; k + 1 < logits.size(); ++k) {
          left -= choice.p(k);
          chosen += zero_unless(left > 0, 1);
        }
        store(actions[i] + lane, chosen);
        return log_p_of(choice, chosen);
      }));
    }
  }

  void log_prob(const Head& head, Block actions, TileRow& log_probs) const override {
    for (Index lane = 0; lane < head.count; lane += kLanes) {
      store(&log_probs[lane], sum_over_choices([&](Index i, Range logits) {
        return log_p_of(Choice(head, logits, lane), load(actions[i] + lane));
      }));
    }
  }

  void entropy(const Head& head, TileRow& entropies) const override {
    for (Index lane = 0; lane < head.count; lane += kLanes) {
      store(&entropies[lane], sum_over_choices([&](Index, Range logits) {
        return entropy_of(Choice(head, logits, lane));
      }));
    }
  }

  void divergence(const Head& from, const Head& to, TileRow& divergences) const override {
    for (Index lane = 0; lane < from.count; lane += kLanes) {
      store(&divergences[lane], sum_over_choices([&](Index, Range logits) {
        const Choice p(from, logits, lane);
        const Choice q(to, logits, lane);
        // Adding Σ (q - p) = 0 cancels the rounding of the two normalisers, which would
        // otherwise swamp a small divergence.
        Floats total = 0;
        for (Index k = 0; k < logits.size(); ++k) {
          const Floats gap = q.log_p(k) - p.log_p(k);
          total += select(gap < 1, p.p(k) * exp_beyond_linear(gap), q.p(k) - p.p(k) * (1 + gap));
        }
        return total;
      }));
    }
  }

  void backward(const Head& head, Block actions, const TileRow& weights, float entropy_weight,
                Block output_gradient, float* /*parameter_gradient*/) const override {
    write_rows(head, output_gradient, [&](Index i, Index lane, const Choice& choice) {
      const Floats chosen = load(actions[i] + lane);
      const Floats weight = load(&weights[lane]);
      const Floats entropy = entropy_weight != 0 ? entropy_of(choice) : 0;
      return [=](Index k) {
        const Floats p = choice.p(k);
        return weight * (zero_unless(chosen == k, 1) - p) -
               entropy_weight * p * (choice.log_p(k) + entropy);
      };
    });
  }

  // M = diag(p) - p pᵀ. Its Cholesky factor has a column for each category but the last, which
  // sets that category against those that follow it.
  Index fisher_rank() const override { return outputs() - std::ssize(choices_); }

  void fisher_factor(const Head& head, Index column, Block factor) const override {
    write_rows(head, factor, [&](Index i, Index /*lane*/, const Choice& choice) {
      const Index pivot = column - (choices_[i].begin - i);
      Floats own = 0;
      Floats by_p = 0;
      if (0 <= pivot && pivot + 1 < choice.count()) {
        Floats later = 1e-30;
        for (Index k = pivot + 1; k < choice.count(); ++k) later += choice.p(k);
        own = sqrt(choice.p(pivot) * (later / (later + choice.p(pivot))));
        by_p = -own / later;
      }
      return
          [=](Index k) { return k < pivot ? Floats(0) : (k == pivot ? own : by_p * choice.p(k)); };
    });
  }

  void fisher_product(const Head& head, Block change, Block product) const override {
    write_rows(head, product, [&](Index i, Index lane, const Choice& choice) {
      const float* first = change[choices_[i].begin] + lane;
      Floats mean = 0;
      for (Index k = 0; k < choice.count(); ++k) mean += choice.p(k) * load(first + k * kTile);
      return [=](Index k) { return choice.p(k) * (load(first + k * kTile) - mean); };
    });
  }

 private:
  // `prepare(i, lane, choice)` returns the function that gives the row of each category.
  template <class Prepare>
  void write_rows(const Head& head, Block block, const Prepare& prepare) const {
    for (Index i = 0; const Range logits : choices_) {
      for (Index lane = 0; lane < head.count; lane += kLanes) {
        const auto row = prepare(i, lane, Choice(head, logits, lane));
        for (Index k = 0; k < logits.size(); ++k) {
          store(block[logits.begin + k] + lane, Choice::kHasGradient ? row(k) : 0);
        }
      }
      ++i;
    }
  }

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
  return std::make_shared<Categorical<Softmax>>(counts);
}

std::shared_ptr<const Distribution> make_epsilon_greedy(const std::vector<Index>& counts) {
  return std::make_shared<Categorical<EpsilonGreedy>>(counts);
}

}  // namespace policysearch
