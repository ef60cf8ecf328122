// The simplex method (Nelder and Mead 1965), with the coefficients for many dimensions of Gao and
// Han (2012). Once its simplex has collapsed or lies on a plateau, it builds another at the best
// vertex.
#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/episodic/rules.hpp"
#include "policysearch/episodic/weights.hpp"
#include "policysearch/learner/search_learner.hpp"

namespace policysearch {
namespace {

struct SimplexOptions : SearchOptions {
  SimplexOptions() { episodes_per_candidate = 32; }

  void complete(const SearchSpace& space) {
    SearchOptions::complete(space);
    if (space.size() > kMaxFullSearch) {
      fail("NelderMead is limited to 3,000 parameters, and there are ", space.size(),
           ". Use PGPE, or CMAES with covariance='diagonal'.");
    }
  }
};

class NelderMead final : public SearchRule {
 public:
  using Options = SimplexOptions;

  NelderMead(const SearchSpace& space, const Options& options, std::uint64_t seed)
      : space_(space),
        min_std_(options.min_std.value()),
        seed_(seed),
        size_(space.size()),
        n_(std::max(static_cast<double>(size_), 2.0)),
        vertices_(size_ + 1, size_),
        values_(size_ + 1, -HUGE_VAL),
        sum_(size_),
        candidates_(0, size_),
        reflected_(size_) {
    std::ranges::copy(space.mean, vertices_[0]);
  }

  Traits traits() const override { return {.fixed_scenarios = true}; }
  Rows<const double> candidates() const override { return candidates_.view(); }
  std::span<const double> mean() const override { return vertex(best()); }

  Rows<const double> ask(Rows<const double> /*contexts*/, ThreadPool& /*pool*/) override {
    const double contraction = 0.75 - 0.5 / n_;
    switch (move_) {
      case kBuild:
        build();
        break;
      case kReflect:
        propose(1);
        break;
      case kExpand:
        propose(1 + 2 / n_);
        break;
      case kContractOutside:
        propose(contraction);
        break;
      case kContractInside:
        propose(-contraction);
        break;
      default:
        shrink(1 - 1 / n_);
    }
    for (Index row = 0; row < candidates_.rows(); ++row)
      space_.clip(candidates_.slice({row, row + 1}).flat());
    return candidates_.view();
  }

  Metrics tell(std::span<const double> returns, ThreadPool& /*pool*/) override {
    const double value = returns[0];
    const std::vector<Index> order = ranking(values_);
    if (move_ == kBuild || move_ == kShrink) {
      replace_all(returns);
    } else if (move_ == kReflect) {
      std::copy_n(candidates_[0], size_, reflected_.begin());
      reflected_value_ = value;
      if (value > values_[order.front()]) {
        move_ = kExpand;
      } else if (value > values_[order[size_ - 1]]) {
        replace_worst(reflected_.data(), value);
      } else {
        move_ = value > values_[order.back()] ? kContractOutside : kContractInside;
      }
    } else if (move_ == kExpand) {
      value > reflected_value_ ? replace_worst(candidates_[0], value)
                               : replace_worst(reflected_.data(), reflected_value_);
    } else if (move_ == kContractOutside ? value >= reflected_value_
                                         : value > values_[order.back()]) {
      replace_worst(candidates_[0], value);
    } else {
      move_ = kShrink;
    }
    candidates_.resize(0);
    if (move_ == kReflect && (values_[best()] == values_[worst()] || extent() < min_std_))
      move_ = kBuild;
    return {{"std", extent() * space_.spread[0]}, {"restarts", static_cast<double>(builds_ - 1)}};
  }

  std::vector<double> spread() const override {
    if (builds_ == 0) return space_.spread;
    const Moments moments(vertices_.view());
    std::vector<double> spread(size_);
    for (Index i = 0; i < size_; ++i) spread[i] = std::sqrt(moments.variance(i));
    return spread;
  }

  void persist(const Archive& archive) override {
    archive.fixed("vertices", vertices_.flat());
    archive.fixed("values", values_);
    archive.fixed("sum", sum_);
    archive.fixed("reflected", reflected_);
    archive.value("reflected_value", reflected_value_);
    archive.value("move", move_);
    archive.require(move_ <= kShrink, "move");
    archive.value("builds", builds_);
    archive.value("replacements", replacements_);
    archive.growing("candidates", candidates_);
    archive.require(candidates_.rows() == 0 || candidates_.rows() == wanted(), "candidates");
  }

 private:
  enum Move : std::uint8_t {
    kBuild,
    kReflect,
    kExpand,
    kContractOutside,
    kContractInside,
    kShrink
  };

  std::span<const double> vertex(Index index) const {
    return vertices_.slice({index, index + 1}).flat();
  }
  // Among equals, the first is the best and the last is the worst.
  Index best() const { return std::ranges::max_element(values_) - values_.begin(); }
  Index worst() const {
    return values_.rend() - 1 - std::min_element(values_.rbegin(), values_.rend());
  }
  Index wanted() const { return move_ == kBuild ? size_ + 1 : (move_ == kShrink ? size_ : 1); }

  // From the best vertex to the worst, in starting spreads.
  double extent() const {
    const std::span<const double> from = vertex(best());
    const std::span<const double> to = vertex(worst());
    double longest = 0;
    for (Index i = 0; i < size_; ++i)
      longest = std::max(longest, std::abs(from[i] - to[i]) / space_.spread[i]);
    return longest;
  }

  // A step along each axis: one spread at first, and random ones after that.
  void build() {
    Random random(seed_, Purpose::kExploration, builds_);
    const std::span<const double> origin = vertex(best());
    candidates_.resize(wanted());
    for (Index row = 0; row <= size_; ++row) std::ranges::copy(origin, candidates_[row]);
    for (Index i = 0; i < size_; ++i) {
      double step = space_.spread[i] * (builds_ == 0 ? 1 : 2 * random.normal());
      if (!space_.low.empty()) {
        const double above = space_.high[i] - origin[i];
        const double below = origin[i] - space_.low[i];
        if (step > 0 ? step > above && below > above : -step > below && above > below) step = -step;
      }
      candidates_[i + 1][i] += step;
    }
  }

  // On the line from the worst vertex through the centroid of the others.
  void propose(double beyond) {
    const std::span<const double> from = vertex(worst());
    candidates_.resize(1);
    for (Index i = 0; i < size_; ++i) {
      const double centroid = (sum_[i] - from[i]) / static_cast<double>(size_);
      candidates_[0][i] = centroid + beyond * (centroid - from[i]);
    }
  }

  void shrink(double factor) {
    const Index centre = best();
    candidates_.resize(wanted());
    for (Index row = 0; row < size_; ++row) {
      const double* from = vertices_[row < centre ? row : row + 1];
      for (Index i = 0; i < size_; ++i)
        candidates_[row][i] = vertices_[centre][i] + factor * (from[i] - vertices_[centre][i]);
    }
  }

  void replace_all(std::span<const double> returns) {
    const Index kept = move_ == kShrink ? best() : size_ + 1;
    for (Index row = 0; row < candidates_.rows(); ++row) {
      const Index index = row < kept ? row : row + 1;
      std::copy_n(candidates_[row], size_, vertices_[index]);
      values_[index] = returns[row];
    }
    if (move_ == kBuild) ++builds_;
    add_up_vertices();
    move_ = kReflect;
  }

  void replace_worst(const double* point, double value) {
    const Index index = worst();
    for (Index i = 0; i < size_; ++i)
      sum_[i] += point[i] - std::exchange(vertices_[index][i], point[i]);
    values_[index] = value;
    if (++replacements_ % size_ == 0) add_up_vertices();  // before rounding errors gather
    move_ = kReflect;
  }

  void add_up_vertices() {
    std::ranges::fill(sum_, 0);
    for (Index row = 0; row <= size_; ++row)
      std::ranges::transform(sum_, vertex(row), sum_.begin(), std::plus());
  }

  SearchSpace space_;
  double min_std_;
  std::uint64_t seed_;
  Index size_;
  double n_;
  Table<double> vertices_;
  std::vector<double> values_;
  std::vector<double> sum_;
  Table<double> candidates_;
  std::vector<double> reflected_;
  double reflected_value_ = 0;
  Move move_ = kBuild;
  Index builds_ = 0;
  Index replacements_ = 0;
};

}  // namespace

Algorithm nelder_mead() {
  return search_algorithm<NelderMead>(
      "NelderMead", "The simplex method: for few parameters and returns without noise.");
}

}  // namespace policysearch
