// Mirror descent guided policy search (Montgomery and Levine 2016). About each episode of the
// policy π, it fits time-varying linear dynamics, and finds the linear-Gaussian controller p of
// least cost with KL(p ‖ π) ≤ ε. Then π imitates them all.
#include <cmath>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/statistics.hpp"
#include "policysearch/guided/guided_rule.hpp"
#include "policysearch/guided/rules.hpp"
#include "policysearch/learner/episode_learner.hpp"
#include "policysearch/learner/step_rule.hpp"

namespace policysearch {
namespace {

struct MdgpsOptions : GuidedOptions {
  double kl_bound = 0.25;
  double gamma = 0.97;
  double prior_strength = 4;
  double min_std = 0.05;

  MdgpsOptions() {
    episodes_per_update = 8;
    episodes_per_start = 2;
    supervised_steps = 200;
  }

  void declare(OptionTable& table) {
    declare_kl_bound(table, kl_bound);
    table.add("gamma", &gamma, kFraction, "Discount factor.");
    table.add("episodes_per_start", &episodes_per_start, kCount,
              "Episodes that begin with the same seed, and inform each other's models.");
    table.add("prior_strength", &prior_strength, kPositive,
              "How many episodes the prior of a local model counts as.");
    table.add("min_std", &min_std, kPositive,
              "The least spread of actions, as a share of half their range.");
    GuidedOptions::declare(table);
  }
};

bool is_near(const double* state, const double* other, double share,
             std::span<const double> spreads) {
  for (std::size_t i = 0; i < spreads.size(); ++i) {
    if (spreads[i] > 0 && !(std::abs(state[i] - other[i]) <= share * spreads[i])) return false;
  }
  return true;
}

// The linear-quadratic problem about one episode.
class LocalProblem {
 public:
  LocalProblem(const Table<double>& episode, Expansion task, std::span<const double> spreads,
               const PolicyAtPoints& policy, const Limits& limits, ThreadPool& pool)
      : plan_(task.dimensions(), task.horizon()),
        task_(std::move(task)),
        departure_(plan_.dimensions, plan_.horizon(), true, false),
        sum_(task_),
        riccati_(plan_.dimensions, limits),
        policy_(policy),
        linear_policy_(plan_),
        spreads_(spreads),
        pool_(pool) {
    plan_.points = linear_policy_.points = episode;
    const auto [n, m] = plan_.dimensions;
    const Rows<const double> points = plan_.points.slice({0, plan_.horizon()});
    departure_.expand(Departure(policy), plan_.points.view(), pool);
    policy.act(points, {linear_policy_.points[0] + n, points.rows, points.columns});
    policy.linearize(points, linear_policy_.feedback.gains.view());
  }

  // The p that minimises E[cost] + η KL(p ‖ π).
  std::optional<Guide> solve(double eta) {
    combine(task_.gradients[0], eta, departure_.gradients[0], std::ssize(sum_.gradients.flat()),
            sum_.gradients[0]);
    combine(task_.hessians[0], eta, departure_.hessians[0], std::ssize(sum_.hessians.flat()),
            sum_.hessians[0]);
    const Riccati::Result result = riccati_.sweep(sum_, plan_.points.view(), 0, plan_.feedback);
    if (result.failed_at >= 0 || !std::isfinite(result.bend)) return std::nullopt;
    return Guide::around(plan_, eta, 1, riccati_.limits(), pool_);
  }

  // The mean KL(p ‖ π) for each step, along a trajectory drawn in the local model. If that
  // strays from where the model was fitted, it starts again from the episode.
  double divergence(const Guide& guide, Random random, Table<double>& sample) const {
    const auto [n, m] = plan_.dimensions;
    const Index horizon = plan_.horizon();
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
    for (Index t = 0; t < horizon; ++t) {
      double* point = sample[t];
      copy_row(plan_.points[t], n, point);
      for (Index i = 0; t > 0 && i < n; ++i) {
        point[i] +=
            dot_from(task_.jacobians[(t - 1) * n + i], sample[t - 1], plan_.points[t - 1], n + m);
      }
      if (!is_near(point, plan_.points[t], 1, spreads_)) copy_row(plan_.points[t], n, point);
      find_shift(guide, t, point, shift.data());
      guide.sample(t, point, random, point + n);
      for (Index j = 0; j < m; ++j) {
        point[n + j] = riccati_.limits().clip(j, point[n + j]);
        total += shift[j] * shift[j] / variances[j];
      }
    }
    return total / 2 / static_cast<double>(horizon);
  }

  // The targets are π's own actions, moved as p moves those of the linearised π. So where π is not
  // linear, it is not asked to become so.
  void teach(const Guide& guide, Rows<const double> points, Lessons& lessons) const {
    const Index m = plan_.dimensions.controls;
    const ScratchRows observations(points.rows, lessons.observations.columns());
    const ScratchRows targets(points.rows, m);
    std::vector<double> shift(m);
    policy_.observe(points, observations);
    policy_.act(points, targets);
    for (Index t = 0; t < points.rows; ++t) {
      find_shift(guide, t, points[t], shift.data());
      for (Index j = 0; j < m; ++j)
        targets[t][j] = riccati_.limits().clip(j, targets[t][j] + shift[j]);
      guide.teach(t, observations[t], targets[t], policy_, lessons);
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
    for (Index j = 0; j < plan_.dimensions.controls; ++j)
      shift[j] -= riccati_.limits().clip(j, linear_policy_.control(t, j, point));
  }

  Plan plan_;
  Expansion task_;
  Expansion departure_;
  Expansion sum_;
  Riccati riccati_;
  const PolicyAtPoints& policy_;
  Plan linear_policy_;
  std::span<const double> spreads_;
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
    std::vector<Taught> guides(episodes, {Lessons(policy().spaces())});
    for_each(episodes, update.pool,
             [&](Index episode) { control_step(episode, linearized, update, guides[episode]); });

    Lessons lessons(policy().spaces());
    double divergence = 0;
    for (const Taught& guide : guides) {
      lessons.append(guide.lessons);
      divergence += guide.divergence / static_cast<double>(episodes);
      update.next.model_steps += guide.model_steps;
    }
    imitate(lessons, update);
    return {{"kl", divergence}, {"std", fit_spread(lessons, update.next.policy)}};
  }

  void control_step(Index episode, const PolicyAtPoints& policy, const Update& update,
                    Taught& taught) const {
    const Table<double>& points = update.episodes[episode];
    const Index horizon = points.rows() - 1;
    const Random noise = random(update, Purpose::kExploration, episode);
    LocalProblem problem(points, fit(episode, update), update.spreads, policy, limits(),
                         update.pool);
    Table<double> sample(horizon, dimensions().width());

    // The divergence falls as η grows, so bisect its logarithm.
    std::optional<Guide> guide;
    double low = 1e-4 * problem.typical_eta(), high = 1e14 * low;
    for (int halving = 0; halving < 9; ++halving) {
      poll_interrupt();
      const double eta = std::sqrt(low) * std::sqrt(high);
      std::optional<Guide> trial = problem.solve(eta);
      const bool within = trial && problem.divergence(*trial, noise, sample) <= options_.kl_bound;
      taught.model_steps += 2 * horizon;
      (within ? high : low) = eta;
      if (within) guide = std::move(trial);
    }
    if (!guide) return;
    taught.divergence = problem.divergence(*guide, noise, sample);
    problem.teach(*guide, points.slice({0, horizon}), taught.lessons);
    problem.teach(*guide, sample.view(), taught.lessons);
  }

  // Episodes from one start can part ways, and their mean then says nothing. So each has a model of
  // its own, to which the others add while they are near.
  Expansion fit(Index episode, const Update& update) const {
    constexpr double kNear = 0.2;  // spreads
    const Table<double>& points = update.episodes[episode];
    const Index repeats = options_.episodes_per_start;
    const auto siblings =
        slice(std::span(update.episodes),
              Range{0, std::ssize(update.episodes)}.piece(episode / repeats, repeats));
    Expansion task(dimensions(), points.rows() - 1, false, false);
    task.expand(cost(), points.view(), update.pool);
    task.make_convex();
    task.discount = options_.gamma;
    Table<double> transitions(std::ssize(siblings), dimensions().size() + dimensions().states);
    for (Index t = 0; t < task.horizon(); ++t) {
      Index count = 0;
      for (const Table<double>& other : siblings) {
        if (t + 1 < other.rows() && is_near(other[t], points[t], kNear, update.spreads))
          write_transition(other, t, transitions[count++]);
      }
      update.mixture.value().fit_locally(transitions.slice({0, count}), options_.prior_strength,
                                         task.jacobians.slice(task.jacobian_rows(t)));
    }
    return task;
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
