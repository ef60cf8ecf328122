#include "policysearch/optimize/lbfgs.hpp"

#include <cmath>
#include <deque>
#include <optional>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/base/statistics.hpp"

namespace policysearch {
namespace {

using Vector = std::vector<double>;

void add_scaled(Vector& target, double factor, const Vector& other) {
  for (std::size_t i = 0; i < target.size(); ++i) target[i] += factor * other[i];
}

struct Probe {
  Vector point;
  Vector gradient;
  double value;
};

class Curvature {
 public:
  bool empty() const { return pairs_.empty(); }
  void forget() { pairs_.clear(); }

  void learn(const Probe& from, const Probe& to) {
    constexpr std::size_t kMemory = 50;
    Pair pair{to.point, from.gradient, 0};
    add_scaled(pair.step, -1, from.point);
    add_scaled(pair.change, -1, to.gradient);
    pair.product = dot(pair.step, pair.change);
    if (!(pair.product > 0)) return;
    pairs_.push_front(std::move(pair));
    if (pairs_.size() > kMemory) pairs_.pop_back();
  }

  // The two-loop recursion. With nothing learned, the step is at most 1 long.
  Vector direction(Vector gradient) const {
    Vector shares;
    for (const Pair& pair : pairs_) {
      shares.push_back(dot(pair.step, gradient) / pair.product);
      add_scaled(gradient, -shares.back(), pair.change);
    }
    const double scale = empty() ? 1 / (1e-3 + std::sqrt(dot(gradient, gradient)))
                                 : pairs_[0].product / dot(pairs_[0].change, pairs_[0].change);
    for (double& slope : gradient) slope *= scale;
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      const Pair& pair = pairs_[i];
      add_scaled(gradient, shares[i] - dot(pair.change, gradient) / pair.product, pair.step);
    }
    return gradient;
  }

 private:
  struct Pair {
    Vector step;
    Vector change;
    double product;
  };
  std::deque<Pair> pairs_;  // the latest first
};

// A step that meets Wolfe's conditions; or else the best that gains enough, if any does.
std::optional<Probe> search_line(const auto& probe, const Probe& from, const Vector& direction,
                                 Index tries) {
  const double slope = dot(from.gradient, direction);
  std::optional<Probe> best;
  double low = 0, high = HUGE_VAL, length = 1;
  for (; slope > 0 && tries > 0; --tries) {
    Vector point = from.point;
    add_scaled(point, length, direction);
    Probe at = probe(std::move(point));
    const double gain = at.value - from.value;
    if (gain >= 1e-4 * length * slope && (!best || at.value > best->value)) {
      const bool levelled = dot(at.gradient, direction) <= 0.9 * slope;
      best = std::move(at);
      if (levelled) break;
      low = length;
      length = high < HUGE_VAL ? (low + high) / 2 : 3 * length;
    } else {
      high = length;
      const double parabola = slope * length / (2 * (slope * length - gain));
      length = best ? (low + high) / 2 : length * std::clamp(parabola, 0.1, 0.5);
    }
  }
  return best;
}

}  // namespace

Ascent maximize_by_lbfgs(Objective objective, std::span<const double> start, Index evaluations,
                         double tolerance) {
  constexpr Index kTries = 10, kPatience = 5;
  Index used = 0;
  const auto probe = [&](Vector point) {
    poll_interrupt();
    ++used;
    Probe at{std::move(point), Vector(start.size()), 0};
    at.value = objective(at.point, at.gradient);
    if (!std::isfinite(at.value) || !all_finite(at.gradient)) at.value = -HUGE_VAL;
    return at;
  };
  Probe here = probe({start.begin(), start.end()});
  Curvature curvature;
  for (Index stalled = 0; here.value > -HUGE_VAL && used < evaluations && stalled < kPatience;) {
    std::optional<Probe> next = search_line(probe, here, curvature.direction(here.gradient),
                                            std::min(kTries, evaluations - used));
    if (next) {
      stalled = next->value - here.value < tolerance ? stalled + 1 : 0;
      curvature.learn(here, *next);
      here = std::move(*next);
    } else if (curvature.empty()) {
      break;
    } else {
      curvature.forget();
    }
  }
  return {std::move(here.point), here.value, used};
}

double with_differences(Objective objective, std::span<const double> point,
                        std::span<double> gradient, double step) {
  Vector moved(point.begin(), point.end());
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    poll_interrupt();
    moved[i] = point[i] + step;
    const double above = objective(moved, {});
    moved[i] = point[i] - step;
    gradient[i] = (above - objective(moved, {})) / (2 * step);
    moved[i] = point[i];
  }
  return objective(point, {});
}

}  // namespace policysearch
