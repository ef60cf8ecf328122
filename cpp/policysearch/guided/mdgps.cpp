// Mirror descent guided policy search (Montgomery and Levine 2016). For each start, it fits linear
// dynamics to a few episodes of the policy π, and finds the linear-Gaussian controller p of least
// cost with KL(p ‖ π) ≤ ε. Then π imitates them all.
#include <cmath>
#include <ranges>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/statistics.hpp"
#include "policysearch/guided/guided_rule.hpp"
#include "policysearch/guided/rules.hpp"
#include "policysearch/learner/episode_learner.hpp"
#include "policysearch/learner/step_rule.hpp"

namespace policysearch {
namespace {

struct MdgpsOptions : GuidedOptions {
  double kl_bound = 0.5;
 double gamma = 0.97;
  double prior_strength = 4;
  double min_std = 0.1;
  Index model_samples = 4;

  MdgpsOptions() { episodes_per_start = 2; }

  void declare(OptionTable& table) {
    declare_kl_bound(table, kl_bound);
table.add("gamma", &gamma, kFraction, "Discount factor.");
    table.add("episodes_per_start", &episodes_per_start, kCount,
              "Episodes that begin with the same seed, and share a local model.");
    table.add("prior_strength", &prior_strength, kPositive,
              "How many episodes the prior of a local model counts as.");
    table.add("min_std", &min_std, kPositive,
              "The least spread of actions, as a share of half their range.");
    table.add("model_samples", &model_samples, kCount,
              "Trajectories drawn in the model from each guide.");
    GuidedOptions::declare(table);
  }
};

// The linear-quadratic problem about the mean of one start's episodes.
class LocalProblem {
 public:
  LocalProblem(Plan mean, Expansion task, std::span<const double> reach, const PolicyAtPoints& policy, const Limits& limits, ThreadPool& pool)
      : mean_(std::move(mean)),
        task_(std::move(task)),
        departure_(mean_.dimensions, mean_.horizon(), true, false),
        sum_(task_),
        riccati_(mean_.dimensions, limits),
        policy_(policy),
        linear_policy_(mean_), reach_(reach), pool_(pool) {
    const auto [n, m] = mean_.dimensions;
    const Rows<const double> points = mean_.points.slice({0, mean_.horizon()});
    departure_.expand(Departure(policy), mean_.points.view(), pool);
    policy.act(points, {linear_policy_.points[0] + n, points.rows, points.columns});
    policy.linearize(points, linear_policy_.feedback.gains.view());
  }

  // The p that minimises E[cost] + η KL(p ‖ π).
  std::optional<Guide> solve(double eta) {
    combine(task_.gradients[0], eta, departure_.gradients[0], std::ssize(sum_.gradients.flat()),
            sum_.gradients[0]);
    combine(task_.hessians[0], eta, departure_.hessians[0], std::ssize(sum_.hessians.flat()),
            sum_.hessians[0]);
    const Riccati::Result result = riccati_.sweep(sum_, mean_.points.view(), 0, mean_.feedback);
    if (result.failed_at >= 0 || !std::isfinite(result.bend)) return std::nullopt;
    return Guide::around(mean_, eta, 1, riccati_.limits(), pool_);
  }

  // The mean KL(p ‖ π) for each step, over trajectories drawn in the local model. One that
  // strays from where the model was fitted starts again from the mean.
  double divergence(const Guide& guide, Random random, Table<double>& samples) const {
    const auto [n, m] = mean_.dimensions;
    const Index horizon = mean_.horizon();
    const Table<double> inverses = guide.plan().inverse_curvatures();
    std::vector<double> variances(m);
    for (Index j = 0; j < m; ++j) variances[j] = std::pow(policy_.deviation(j), 2);
    std::vector<double> shift(m);
    double total = 0;
    for (Index t = 0; t < horizon; ++t) {
      total -= guide.log_determinant(t);
      for (Index j = 0; j < m; ++j)
        total += guide.temperature() * inverses[t][j * m + j] / variances[j] - 1 +
                 std::log(variances[j]);
    }
    const Index count = samples.rows() / horizon;
    for (Index row = 0; row < samples.rows(); ++row) {
      const Index t = row % horizon;
      double* point = samples[row];
      copy_row(mean_.points[t], n, point);
      bool near = true;
      for (Index i = 0; t > 0 && i < n; ++i) {
        const double gap = dot_from(task_.jacobians[(t - 1) * n + i], samples[row - 1], mean_.points[t - 1], n + m);
        near = near && (std::abs(gap) <= reach_[i] || reach_[i] == 0);
        point[i] += gap;
      }
      if (!near) copy_row(mean_.points[t], n, point);
      find_shift(guide, t, point, shift.data());
      guide.sample(t, point, random, point + n);
      for (Index j = 0; j < m; ++j) {
        point[n + j] = riccati_.limits().clip(j, point[n + j]);
        total += shift[j] * shift[j] / variances[j] / static_cast<double>(count);
      }
    }
    return total / 2 / static_cast<double>(horizon);
  }

  // The targets are π's own actions, moved as p moves those of the linearised π. So where π is not
  // linear, it is not asked to become so.
  void teach(const Guide& guide, Rows<const double> points, Lessons& lessons) const {
    const Index m = mean_.dimensions.controls;
    const ScratchRows observations(points.rows, lessons.observations.columns());
    const ScratchRows targets(points.rows, m);
    std::vector<double> shift(m);
    policy_.observe(points, observations);
    policy_.act(points, targets);
    for (Index t = 0; t < points.rows; ++t) {
      find_shift(guide, t, points[t], shift.data());
      for (Index j = 0; j < m; ++j)
        targets[t][j] = riccati_.limits().clip(j, targets[t][j] + shift[j]);
      guide.teach(t, observations[t], targets[t], policy_.policy().action_map(), lessons);
    }
  }

  // The η at which the cost's curvature and the policy's are alike, for the search to start from.
  double typical_eta() const {
    double task = 0, departure = 0;
    for (const double value : task_.hessians.flat()) task += std::abs(value);
    for (const double value : departure_.hessians.flat()) departure += std::abs(value);
    return task > 0 ? task / departure : 1;
  }

 private:
  void find_shift(const Guide& guide, Index t, const double* point, double* shift) const {
    guide.mean(t, point, shift);
    for (Index j = 0; j < mean_.dimensions.controls; ++j)
      shift[j] -= riccati_.limits().clip(j, linear_policy_.control(t, j, point));
  }

  Plan mean_;
  Expansion task_;
  Expansion departure_;
  Expansion sum_;
  Riccati riccati_;
  const PolicyAtPoints& policy_;
  Plan linear_policy_;
 std::span<const double> reach_;
  ThreadPool& pool_;
};

class Mdgps final : public GuidedRule {
 public:
  using Options = MdgpsOptions;

  Mdgps(const Setup& setup, const Options& options)
      : GuidedRule(setup, options, "MDGPS"), options_(options) {}

 private:
  struct Taught {
    Lessons lessons;
    double divergence = 0;
    Index model_steps = 0;
  };

  bool fits_dynamics() const override { return true; }

  Metrics improve(Update& update) override {
    const PolicyAtPoints linearized = at_points(policy(), update);
    const Index episodes = std::ssize(update.episodes);
    std::vector<Taught> starts(ceil_div(episodes, options_.episodes_per_start),
                               {Lessons(policy().spaces())});
    for_each(std::ssize(starts), update.pool, [&](Index start) {
      const Range group = Range{0, episodes}.piece(start, options_.episodes_per_start);
      control_step(slice(std::span<const Table<double>>(update.episodes), group), linearized,
                   update, random(update, Purpose::kExploration, start), starts[start]);
    });

    Lessons lessons(policy().spaces());
    double divergence = 0;
    for (const Taught& start : starts) {
      lessons.append(start.lessons);
      divergence += start.divergence / static_cast<double>(starts.size());
      update.next.model_steps += start.model_steps;
    }
    imitate(lessons, update);
    return {{"kl", divergence}, {"std", fit_spread(lessons, update.next.policy)}};
  }

  void control_step(std::span<const Table<double>> episodes, const PolicyAtPoints& policy,
                    const Update& update, const Random& noise, Taught& taught) const {
    const Index horizon =
        std::ranges::min(episodes | std::views::transform(&Table<double>::rows)) - 1;
    LocalProblem problem = fit(episodes, horizon, policy, update);
    Table<double> samples(options_.model_samples * horizon, dimensions().width());

    // The divergence falls as η grows, so bisect its logarithm.
    std::optional<Guide> guide;
    double low = 1e-4 * problem.typical_eta(), high = 1e14 * low;
    for (int halving = 0; halving < 9; ++halving) {
      poll_interrupt();
      const double eta = std::sqrt(low) * std::sqrt(high);
      std::optional<Guide> trial = problem.solve(eta);
      const bool within = trial && problem.divergence(*trial, noise, samples) <= options_.kl_bound;
      taught.model_steps += samples.rows() + horizon;
      (within ? high : low) = eta;
      if (within) guide = std::move(trial);
    }
    if (!guide) return;
    taught.divergence = problem.divergence(*guide, noise, samples);
    for (const Table<double>& episode : episodes)
      problem.teach(*guide, episode.slice({0, horizon}), taught.lessons);
    for (Index first = 0; first < samples.rows(); first += horizon) {
      problem.teach(
          *guide,
          samples.slice({first, first + horizon}),
          taught.lessons);
    }
  }

  LocalProblem fit(std::span<const Table<double>> episodes, Index horizon,
                   const PolicyAtPoints& policy, const Update& update) const {
    const auto [n, m] = dimensions();
    Plan mean(dimensions(), horizon);
    for (const Table<double>& episode : episodes) {
      combine(mean.points[0], 1 / static_cast<double>(episodes.size()), episode[0],
              std::ssize(mean.points.flat()), mean.points[0]);
    }
    std::fill_n(mean.points[horizon] + n, m, 0);
    Expansion task(dimensions(), horizon, false, false);
    task.expand(cost(), mean.points.view(), update.pool);
task.make_convex();
 task.discount = options_.gamma;
    Table<double> transitions(std::ssize(episodes), 2 * n + m);
    for (Index t = 0; t < horizon; ++t) {
      for (Index i = 0; i < transitions.rows(); ++i)
        write_transition(episodes[i], t, transitions[i]);
      update.mixture.value().fit_locally(transitions.view(), options_.prior_strength,
                                         task.jacobians.slice(task.jacobian_rows(t)));
    }
    return {std::move(mean), std::move(task), update.spreads, policy, limits(), update.pool};
  }

  // The variance that is closest to the guides' is the inverse of their mean precision.
  double fit_spread(const Lessons& lessons, Policy& policy) const {
    const Index m = dimensions().controls;
    double mean_spread = 0;
    for (Index j = 0; j < m; ++j) {
      double total = 0;
      for (Index row = 0; row < lessons.size(); ++row) total += lessons.precisions[row][j * m + j];
      const double spread =
          std::clamp(std::sqrt(static_cast<double>(lessons.size()) / total), options_.min_std,
                     std::max(options_.min_std, options_.policy.initial_std));
      policy.approximator().parameters().end()[j - m] = static_cast<float>(std::log(spread));
      mean_spread += spread / static_cast<double>(m);
    }
    return mean_spread;
  }

  Options options_;
};

}  // namespace

Algorithm mdgps() {
  return episode_algorithm<Mdgps>(
      "MDGPS", "Guided policy search on local linear models, fitted to a few episodes.", 100'000);
}

}  // namespace policysearch
