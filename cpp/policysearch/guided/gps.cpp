// Guided policy search (Levine and Koltun 2013). DDP makes a Gaussian guide for the start of each
// episode. The policy imitates the guides, and then climbs the importance-sampled return of their
// samples and its own, old and new. A candidate replaces it only if it does better in the model.
#include <cmath>
#include <numeric>

#include "policysearch/base/statistics.hpp"
#include "policysearch/control/ddp.hpp"
#include "policysearch/estimate/score.hpp"
#include "policysearch/guided/guess.hpp"
#include "policysearch/guided/guided_rule.hpp"
#include "policysearch/guided/importance.hpp"
#include "policysearch/guided/rules.hpp"
#include "policysearch/guided/sample_set.hpp"
#include "policysearch/learner/episode_learner.hpp"
#include "policysearch/learner/step_rule.hpp"

namespace policysearch {
namespace {

struct GpsOptions : GuidedOptions {
  std::optional<double> temperature;
  bool adaptive = true;
  Index model_samples = 4;
  Index ddp_iterations = 30;
  std::optional<Index> window;
  Index restarts = 3;
  Index importance_steps = 20;
  double regularizer = 0.01;

  GpsOptions() { policy.initial_std = 0.3; }

  void declare(OptionTable& table) {
    table.add(
        "temperature", &temperature, kPositive,
        "A guide's covariance over the inverse of Q_uu. By default it is as wide as the policy.");
    table.add("adaptive", &adaptive,
              "Add the policy's log probability to the reward of later guides, so that it can "
              "follow them.");
    table.add("model_samples", &model_samples, kCount,
              "Trajectories drawn in the model from each guide.");
    table.add("ddp_iterations", &ddp_iterations, kCount,
              "The most steps of DDP for each guide. On MuJoCo the default is 4.");
    table.add("window", &window, kCount,
              "Steps that a guide's first guess looks ahead. By default a quarter of the horizon, "
              "and at least 20.");
    table.add("restarts", &restarts, {0, 1e6},
              "Random guesses for DDP in each window. On MuJoCo the default is 0.");
    table.add("importance_steps", &importance_steps, {0, 1e9},
              "Gradient steps on the importance-sampled return in each update.");
    table.add("regularizer", &regularizer, kPositive,
              "The largest weight on log Z, in spreads of the reward. It falls while those steps "
              "succeed.");
    GuidedOptions::declare(table);
  }

  // The usual search for a first guess would take minutes for each guide on costly physics.
  void complete(const Setup& setup) {
    GuidedOptions::complete(setup);
    const Problem& problem = setup.problem;
    if (problem.dynamics || !problem.physics || !problem.physics->traits().costly) return;
    if (!setup.options.contains("restarts")) restarts = 0;
    if (!setup.options.contains("ddp_iterations")) ddp_iterations = 4;
  }
};

// cost + weight · other
class SumOfCosts final : public Cost {
 public:
  SumOfCosts(const Cost& cost, double weight, const Cost& other)
      : Cost(cost.dimensions(), {.concurrent = cost.traits().concurrent}),
        cost_(cost),
        weight_(weight),
        other_(other) {}

  void evaluate(const Stretch& stretch, double* values) const override {
    const ScratchRows more(stretch.points.rows, 1);
    cost_.evaluate(stretch, values);
    other_.evaluate(stretch, more.data);
    for (Index row = 0; row < more.rows; ++row) values[row] += weight_ * *more[row];
  }

  void expand(const Stretch& stretch, Rows<double> gradients,
              Rows<double> hessians) const override {
    const ScratchRows more(gradients.rows + hessians.rows, gradients.columns);
    cost_.expand(stretch, gradients, hessians);
    other_.expand(stretch, more.slice({0, gradients.rows}),
                  more.slice({gradients.rows, more.rows}));
    combine(gradients.data, weight_, more.data, std::ssize(gradients.flat()), gradients.data);
    combine(hessians.data, weight_, more[gradients.rows], std::ssize(hessians.flat()),
            hessians.data);
  }

 private:
  const Cost& cost_;
  double weight_;
  const Cost& other_;
};

class Gps final : public GuidedRule {
 public:
  using Options = GpsOptions;

  Gps(const Setup& setup, const Options& options)
      : GuidedRule(setup, options, "GPS"),
        options_(options),
        horizon_(options.max_steps.value_or(setup.problem.max_steps)),
        regularizer_(options.regularizer) {}

  void persist(const Archive& archive) override {
    GuidedRule::persist(archive);
    archive.value("horizon", horizon_);
    archive.value("regularizer", regularizer_);
    Index count = std::ssize(sets_);
    archive.value("sets", count);
    if (archive.is_reading()) sets_.clear();
    for (Index i = 0; i < count; ++i) {
      if (archive.is_reading()) sets_.push_back(new_set());
      sets_[i]->persist(archive / "set" / std::to_string(i));
    }
  }

 private:
  using Sets = std::vector<std::shared_ptr<SampleSet>>;  // the newest first
  struct Start {
    std::optional<Guide> guide;
    std::optional<Rollouts> samples;
    std::shared_ptr<SampleSet> set;
    Index model_steps = 0;
  };

  bool fits_dynamics() const override { return known_dynamics() == nullptr; }
  std::shared_ptr<SampleSet> new_set() const {
    return std::make_shared<SampleSet>(policy().spaces(), dimensions().states);
  }

  Metrics improve(Update& update) override {
    Index horizon = horizon_;
    for (const Table<double>& episode : update.episodes)
      horizon = std::max(horizon, horizon_ > 0 ? 0 : episode.rows() - 1);
    Policy& next = update.next.policy;
    const PolicyAtPoints acting = at_points(next, update);
    const Rollouts::World world{fits_dynamics() ? update.mixture.value() : *known_dynamics(),
                                cost(), limits(), acting, horizon};

    std::vector<Start> starts(update.episodes.size());
    for_each(std::ssize(starts), update.pool,
             [&](Index i) { starts[i] = guide_from(update.episodes[i][0], world, update, i); });
    for (const Start& start : starts) update.next.model_steps += start.model_steps;
    std::erase_if(starts, [](const Start& start) { return !start.set; });
    Sets sets;
    Lessons lessons(next.spaces());
    for (Index i = 0; i < std::ssize(starts) + std::ssize(sets_) && !starts.empty(); ++i) {
      const bool fresh = i < std::ssize(starts);
      if (!fresh && lessons.size() >= options_.replay_size) break;
      lessons.append(sets.emplace_back(fresh ? starts[i].set : sets_[i - starts.size()])->lessons);
    }

    // Says whether `next` is the best so far, and otherwise goes back to that.
    Policy best = next;
    double least_cost = mean_cost(world, sets, update);
    const auto keep_if_better = [&] {
      const double cost = mean_cost(world, sets, update);
      const bool better = cost < least_cost || least_cost == HUGE_VAL;
      least_cost = std::min(cost, least_cost);
      (better ? best : next) = better ? next : best;
      return better;
    };
    imitate(lessons, update);
    const bool imitation_kept = keep_if_better();

    for_each(std::ssize(starts), update.pool,
             [&](Index i) { add_policy_samples(starts[i], world, update, i); });
    update.next.model_steps += std::ssize(starts) * options_.model_samples * horizon;
    climb(sets, update);
    const bool climb_kept = keep_if_better();

    regularizer_ = std::clamp(regularizer_ * (climb_kept ? 0.1 : 10), 1e-4 * options_.regularizer,
                              options_.regularizer);
    sets_ = std::move(sets);
    horizon_ = horizon;
    return {{"model_cost", least_cost},
            {"imitation_kept", imitation_kept ? 1.0 : 0},
            {"importance_kept", climb_kept ? 1.0 : 0}};
  }

  Start guide_from(const double* state, const Rollouts::World& world, const Update& update,
                   Index item) const {
    const auto [n, m] = dimensions();
    const DdpOptions effort{options_.ddp_iterations, 1e-5};
    const std::span x0(state, n);
    const WindowSearch search{options_.window.value_or(std::max<Index>(20, world.horizon / 4)),
                              options_.restarts, effort};
    Start start;
    Table<double> guess = search.controls(world, x0, random(update, Purpose::kReset, item),
                                          start.model_steps, update.pool);
    Plan plan =
        ddp(world.dynamics, cost(), x0, world.horizon, update.pool, limits(), guess.view(), effort);
    start.model_steps += plan.model_steps + options_.model_samples * world.horizon;
    const double temperature =
        options_.temperature.value_or(matching_temperature(plan, world.policy));
    if (plan.stop == Stop::kNotFinite || !(temperature > 0 && temperature < HUGE_VAL)) return start;
    if (options_.adaptive && update.next.updates > 0) {
      for (Index t = 0; t < world.horizon; ++t) copy_row(plan.points[t] + n, m, guess[t]);
      const Departure departure(world.policy);
      plan = ddp(world.dynamics, SumOfCosts(cost(), temperature, departure), x0, world.horizon,
                 update.pool, limits(), guess.view(), effort);
      start.model_steps += plan.model_steps;
    }
    start.guide = Guide::around(std::move(plan), temperature, 0, limits(), update.pool);
    if (!start.guide) return start;

    const Guide& guide = *start.guide;
    Random noise = random(update, Purpose::kExploration, item);
    const auto draw = [&](Index t, Rows<const double> points, Rows<const double>,
                          Rows<double> actions) {
      for (Index i = 0; i < points.rows; ++i) guide.sample(t, points[i], noise, actions[i]);
    };
    if (start.samples.emplace(world, Rows<const double>{state, options_.model_samples, 0}, draw)
            .total_cost() == HUGE_VAL)
      return start;
    start.set = new_set();
    start.set->start.assign(x0.begin(), x0.end());
    start.set->add_lessons(guide, *start.samples, world.policy);
    return start;
  }

  static double matching_temperature(const Plan& plan, const PolicyAtPoints& policy) {
    const Index m = plan.dimensions.controls;
    const Table<double> inverses = plan.inverse_curvatures();
    double total = 0;
    for (Index j = 0; j < m; ++j) {
      for (Index t = 0; t < inverses.rows(); ++t)
        total += inverses[t][j * m + j] / std::pow(policy.deviation(j), 2);
    }
    return static_cast<double>(inverses.rows() * m) / total;
  }

  void add_policy_samples(const Start& start, const Rollouts::World& world, const Update& update,
                          Index item) const {
    const Policy& policy = update.next.policy;
    const Index count = options_.model_samples;
    const std::uint64_t seed = random(update, Purpose::kReplay, item).bits();
    Buffer<std::uint64_t> positions(count);
    Table<float> own(count, dimensions().controls);
    Buffer<float> log_probs(count);
    const auto draw = [&](Index t, Rows<const double>, Rows<const double> observations,
                          Rows<double> actions) {
      std::ranges::fill(positions, t);
      policy.sample(observations, {seed, 0, positions.data()}, own.view(), log_probs.data());
      policy.action_map().to_unclipped(own.view(), actions);
    };
    const Rollouts samples(world, {start.set->start.data(), count, 0}, draw);
    if (samples.total_cost() < HUGE_VAL)
      start.set->add_trajectories(start.guide.value(), start.samples.value(), policy, samples);
  }

  // Each start has its own Zₜ, or the estimate would favour the easy ones.
  void climb(const Sets& sets, Update& update) const {
    constexpr Index kSetsInStep = 8;
    Policy& policy = update.next.policy;
    Buffer<float>& parameters = policy.approximator().parameters();
    Optimizer optimizer("adam", std::ssize(parameters));
    Random choice = random(update, Purpose::kTraining);
    Moments rewards;
    for (const auto& set : sets) rewards.merge(Moments(set->rewards));
    if (rewards.count() == 0 || rewards.spread() == 0) return;
    ScoreSum scores;
    RowOrder order;
    for (Index step = 0; step < options_.importance_steps; ++step) {
      Buffer<float> gradient(parameters.size());
      for (Index taken = 0; taken < kSetsInStep; ++taken) {
        const SampleSet& set = *sets[choice.below(std::ssize(sets))];
        if (set.count == 0) continue;
        const Index steps = set.actions.rows() / set.count;
        const Chosen rows = order.all(set.actions.rows());
        std::vector<float> log_probs(rows.size());
        std::vector<double> slopes(rows.size());
        scores.set_batch(policy, set.observations.view(), set.actions.view(), update.pool);
        scores.log_probs(policy, rows, log_probs, update.pool);
        importance_sampled_return(
            {log_probs.data(), set.count, steps}, {set.log_q.data(), set.count, steps},
            {set.rewards.data(), set.count, steps}, regularizer_ * rewards.spread(),
            {slopes.data(), set.count, steps});
        add_to(
            gradient,
            scores.over(policy, rows, FixedWeights{slopes, 1 / rewards.spread()}, 0, update.pool),
            {0, std::ssize(gradient)});
      }
      if (!all_moderate(gradient)) return;
      std::fill_n(gradient.rbegin(), dimensions().controls,
                  0.0F);  // the spread stays, to keep the guides wide
      optimizer.ascend(parameters, gradient, options_.learning_rate / 30);
    }
  }

  double mean_cost(const Rollouts::World& world, const Sets& sets, Update& update) const {
    constexpr Index kTogether = 32;
    Table<double> starts(0, dimensions().states);
    for (const auto& set : sets) starts.append({set->start.data(), 1, starts.columns()});
    std::vector<double> totals(ceil_div(starts.rows(), kTogether));
    for_each(std::ssize(totals), update.pool, [&](Index piece) {
      totals[piece] = Rollouts(world, starts.slice(Range{0, starts.rows()}.piece(piece, kTogether)))
                          .total_cost();
    });
    update.next.model_steps += starts.rows() * world.horizon;
    return std::reduce(totals.begin(), totals.end()) / static_cast<double>(starts.rows());
  }

  Options options_;
  Index horizon_;  // if nothing says, that of the longest of the first episodes
  double regularizer_;
  Sets sets_;
};

}  // namespace

Algorithm gps() {
  return episode_algorithm<Gps>(
      "GPS", "Guided policy search: DDP in a model guides an importance-sampled search.", 100'000);
}

}  // namespace policysearch
