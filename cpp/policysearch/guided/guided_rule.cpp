#include "policysearch/guided/guided_rule.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/base/statistics.hpp"
#include "policysearch/learner/step_rule.hpp"

namespace policysearch {
namespace {

constexpr const char* kGiveCost =
    " needs a cost, and this environment has no reward function to plan with. Give cost=, such as "
    "ps.control.Quadratic(Q, R, goal=goal), or use PPO, which learns from the rewards alone.";

Policy guided_policy(const Setup& setup, const PolicyOptions& options, std::string_view name) {
  require_continuous(setup.problem.spaces.action, name, false);
  require_continuous_observations(setup.problem.spaces, name);
  Policy policy = starting_policy(setup, options);
  if (policy.options().squash)
    fail(name,
         " cannot start from SAC's policy, whose spread varies. Start from another, or use PPO.");
  return policy;
}

}  // namespace

void GuidedOptions::declare(OptionTable& table) {
  policy.declare_unclocked(table);
  table.add("learning_rate", &learning_rate, kNonNegative, "The policy's step size.");
  table.add("batch_size", &batch_size, kCount, "Samples in each gradient step.");
  table.add("supervised_steps", &supervised_steps, kCount,
            "Gradient steps toward the guides in each update.");
  table.add("replay_size", &replay_size, kCount, "Steps of earlier samples that are kept.");
  table.add("clusters", &clusters, {1, 1000}, "The most linear pieces in fitted dynamics.");
  EpisodeRuleOptions::declare(table);
}

void GuidedOptions::complete(const Setup& setup) {
  if (setup.start) policy.kind = setup.start->options().kind;
}

GuidedRule::GuidedRule(const Setup& setup, const GuidedOptions& options, std::string_view name)
    : options_(options),
      name_(name),
      seed_(setup.seed),
      problem_(setup.problem),
      limits_(Limits::of(problem_.spaces.action)),
      learned_{guided_policy(setup, options.policy, name), Optimizer("adam", 0)} {
  learned_.optimizer = Optimizer("adam", learned_.policy.approximator().size());
  const Dimensions seen{problem_.spaces.observation.size(), problem_.spaces.action.size()};
  const bool on_state = problem_.physics && (!problem_.cost || problem_.cost->dimensions() ==
                                                                   problem_.physics->dimensions());
  dimensions_ = on_state ? problem_.physics->dimensions() : seen;
  const auto flag = [](bool value) -> std::uint8_t { return value ? 1 : 0; };
  needs_ = {flag(on_state), flag(problem_.cost != nullptr), flag(problem_.dynamics != nullptr)};
  transitions_.resize(0, dimensions_.size() + dimensions_.states);
  choose_model();
  if (!setup.resumes) GuidedRule::require_ready();
}

void GuidedRule::choose_model() {
  physics_ = needs_.physics != 0 ? problem_.physics : nullptr;
  dynamics_ = needs_.dynamics != 0 ? problem_.dynamics : physics_;
  cost_ = needs_.cost == 0 && physics_ ? physics_->cost() : problem_.cost;
}

void GuidedRule::require_ready() const {
  if (needs_.physics != 0 && !physics_)
    fail(
        "This agent has learned on a built-in task's state. Give env= that task's id when you load "
        "it.");
  if (needs_.cost != 0 && !cost_)
    fail("A checkpoint cannot hold a function. Give cost= when you load it.");
  if (needs_.dynamics != 0 && !dynamics_)
    fail("A checkpoint does not hold the dynamics. Give dynamics= when you load it.");
  if (!cost_) fail(name_, kGiveCost);
  const auto require_size = [&](const char* what, Dimensions given) {
    if (given == dimensions_) return;
    fail("The ", what, " must be for ", dimensions_.states, physics_ ? " states" : " observations",
         " and ", dimensions_.controls, " actions, not ", given.states, " and ", given.controls,
         ".");
  };
  require_size("cost", cost_->dimensions());
  if (dynamics_) require_size("dynamics", dynamics_->dimensions());
}

Table<double> GuidedRule::points_of(const Episode& episode) const {
  const Table<double>& states = physics_ ? episode.states : episode.observations;
  if (states.rows() == 0 || states.columns() != dimensions_.states)
    fail("An episode lacks the state that this agent learns on. Load it with the env that it had.");
  Table<double> points(states.rows(), dimensions_.width());
  for (Index t = 0; t < points.rows(); ++t) {
    copy_row(states[t], dimensions_.states, points[t]);
    if (t < episode.steps())
      copy_row(episode.actions[t], dimensions_.controls, points[t] + dimensions_.states);
  }
  return points;
}

void GuidedRule::write_transition(const Table<double>& points, Index t, double* transition) const {
  copy_row(points[t], dimensions_.size(), transition);
  for (Index i = 0; i < dimensions_.states; ++i)
    transition[dimensions_.size() + i] = points[t + 1][i] - points[t][i];
}

Metrics GuidedRule::update(std::span<const Episode> episodes, ThreadPool& pool) {
  Update update{learned_, {}, {}, {}, pool};
  Moments moments(dimensions_.width());
  Table<double> transitions(0, transitions_.columns());
  for (const Episode& episode : episodes) {
    const Table<double>& points = update.episodes.emplace_back(points_of(episode));
    moments.merge(Moments(points.view()));
    for (Index t = 0; fits_dynamics() && t < episode.steps(); ++t) {
      transitions.resize(transitions.rows() + 1);
      write_transition(points, t, transitions[transitions.rows() - 1]);
    }
  }
  for (Index i = 0; i < dimensions_.states; ++i) update.spreads.push_back(moments.spread(i));
  const std::vector<Index> angles = physics_ ? physics_->angles() : std::vector<Index>();
  for (const Index angle : angles) update.spreads[angle] = std::min(update.spreads[angle], 1.0);
  if (fits_dynamics()) {
    const Index room = std::max<Index>(options_.replay_size - transitions.rows(), 0);
    transitions.append(transitions_.slice({0, std::min(room, transitions_.rows())}));
    update.mixture.emplace(dimensions_, angles, transitions.view(), options_.clusters,
                           random(update, Purpose::kModel), pool);
  }

  Metrics metrics = improve(update);
  learned_ = std::move(update.next);
  transitions_ = std::move(transitions);
  ++learned_.updates;
  metrics.push_back({"model_steps", static_cast<double>(learned_.model_steps)});
  return metrics;
}

void GuidedRule::for_each(Index count, ThreadPool& pool, FunctionRef<void(Index)> visit) const {
  const bool concurrent =
      cost_->traits().concurrent && (!dynamics_ || dynamics_->traits().concurrent);
  pool.run_pieces(count, concurrent ? 1 : std::max<Index>(count, 1), [&](Range items) {
    for (Index item = items.begin; item < items.end; ++item) visit(item);
  });
}

void GuidedRule::imitate(const Lessons& lessons, Update& update) const {
  if (lessons.size() == 0) {
    fail<NumericalError>(
        "No guide could be planned, because the cost or the dynamics gave NaN or infinity. Nothing "
        "was learned. Check their arithmetic.");
  }
  Policy& policy = update.next.policy;
  policy.approximator().adapt(Moments(lessons.observations.view()));
  const Imitation imitation{options_.supervised_steps, options_.batch_size, options_.learning_rate};
  imitation.train(policy, update.next.optimizer, lessons, random(update, Purpose::kShuffle),
                  update.pool);
  require_sound(policy.approximator().parameters());
}

void GuidedRule::persist(const Archive& archive) {
  learned_.policy.persist(archive / "policy");
  learned_.optimizer.persist(archive / "optimizer");
  archive.value("updates", learned_.updates);
  archive.value("model_steps", learned_.model_steps);
  persist_model(archive / "model");
}

void GuidedRule::persist_model(const Archive& archive) {
  archive.value("needs_physics", needs_.physics);
  archive.value("needs_cost", needs_.cost);
  archive.value("needs_dynamics", needs_.dynamics);
  archive.value("states", dimensions_.states);
  archive.require(dimensions_.states > 0 && dimensions_.states < Index{1} << 30U, "states");
  if (archive.is_reading())
    transitions_ = Table<double>(0, dimensions_.size() + dimensions_.states);
  archive.growing("transitions", transitions_);

  // A quadratic cost is data. One that is given with the checkpoint takes its place.
  const auto* given = dynamic_cast<const QuadraticCost*>(problem_.cost.get());
  std::uint8_t holds_cost = given != nullptr ? 1 : 0;
  archive.value("holds_cost", holds_cost);
  if (holds_cost != 0) {
    auto cost = archive.is_reading() ? std::make_shared<QuadraticCost>(dimensions_)
                                     : std::make_shared<QuadraticCost>(*given);
    cost->persist(archive / "cost");
    if (!problem_.cost) problem_.cost = std::move(cost);
  }
  if (!archive.is_reading()) return;
  if (problem_.cost) needs_.cost = 1;
  if (problem_.dynamics) needs_.dynamics = 1;
  choose_model();
}

}  // namespace policysearch
