#include "policysearch/model_based/model_based.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/learner/episode_learner.hpp"
#include "policysearch/learner/step_rule.hpp"
#include "policysearch/model_based/rules.hpp"

namespace policysearch {
namespace {

Policy first_policy(const Setup& setup, const ModelBasedOptions& options) {
  require_continuous(setup.problem.spaces.action, options.name, true);
  require_continuous_observations(setup.problem.spaces, options.name);
  Policy policy = starting_policy(setup, options.policy);
  require_differentiable(policy, options.name);
  return policy;
}

std::vector<double> parameters_of(const Policy& policy) {
  const std::span<const float> own = policy.approximator().function_parameters();
  return {own.begin(), own.end()};
}

class Pilco final : public ModelBasedRule {
 public:
  using Options = PilcoOptions;
  using ModelBasedRule::ModelBasedRule;
};

}  // namespace

ModelBasedRule::ModelBasedRule(const Setup& setup, const Options& options)
    : options_(options),
      seed_(setup.seed),
      world_(setup.problem, options.policy.angles, options.model == "known"),
      policy_(first_policy(setup, options)),
      is_blank_(setup.start ? 0 : 1) {
  if (!setup.resumes) ModelBasedRule::require_ready();
}

Metrics ModelBasedRule::update(Pending pending, ThreadPool& pool) {
  const TrialData data = data_with(pending);
  if (data.steps() < options_.warmup_steps) {
    episodes_.insert(episodes_.end(), pending.begin(), pending.end());
    return {{"predicted_return", NAN}};
  }
  const std::shared_ptr<Regressor> model = fit_model(pending, pool);
  const Starts starts = starts_of(data);

  // The return has many local maxima, and the policy may sit on one that an early model made. So
  // new policies scout for a rival to it. They look only a short way ahead, where the prediction
  // still says something, and see a wider reward, which has a slope far from the goal.
  const Index horizon = options_.horizon.value();
  const Outlook scouting{ceil_div(2 * horizon, 5), 2}, whole{horizon};
  std::vector<Policy> scouts, finalists;
  while (std::ssize(scouts) < std::max<Index>(options_.restarts, is_blank_))
    scouts.push_back(new_policy(data.observations(), std::ssize(scouts)));
  if (is_blank_ == 0) finalists.push_back(policy_);
  if (!scouts.empty())
    finalists.push_back(best_after_climbing(scouts, model, starts, scouting, usable(pool)).policy);
  Climbed best = best_after_climbing(finalists, model, starts, whole, usable(pool));
  if (best.value == -HUGE_VAL) {
    fail<NumericalError>(
        "The predicted return is NaN or infinite for every policy that was tried. The policy and "
        "the episodes are kept. Check the dynamics and the reward's scale, or shorten the "
        "horizon.");
  }

  if (is_blank_ == 0 && options_.check_horizon > 0 &&
      !(long_run(best.policy, model, data, pool) >= long_run(policy_, model, data, pool))) {
    best.value = predicted_return(pending, {}, {}, pool);
    best.policy = policy_;
  }

  best.policy.set_spread(options_.exploration);
  episodes_.insert(episodes_.end(), pending.begin(), pending.end());
  policy_ = std::move(best.policy);
  is_blank_ = 0;
  ++updates_;
  return {{"predicted_return", best.value}};
}

// A short horizon and Gaussian beliefs can both flatter a policy that would undo a good start.
double ModelBasedRule::long_run(const Policy& policy, const std::shared_ptr<Regressor>& model,
                                const TrialData& data, ThreadPool& pool) {
  constexpr Index kParticles = 128;
  return make_particles(data.starts(kParticles), {options_.check_horizon, options_.gamma},
                        kParticles, false, random(Purpose::kEvaluation))
      ->value(loop_of(policy, model), parameters_of(policy), {}, usable(pool));
}

ModelBasedRule::Climbed ModelBasedRule::best_after_climbing(std::span<const Policy> policies,
                                                            const std::shared_ptr<Regressor>& model,
                                                            const Starts& starts, Outlook outlook,
                                                            ThreadPool& pool) const {
  const std::unique_ptr<Predictor> prediction =
      predictor(starts, options_.particles, outlook.horizon);
  std::vector<Ascent> ascents(policies.size());
  pool.run(std::ssize(policies), [&](Index i) {
    const ClosedLoop loop = loop_of(policies[i], model, outlook.widening);
    const auto objective = [&](std::span<const double> parameters, std::span<double> gradient) {
      return prediction->value(loop, parameters, gradient, pool);
    };
    ascents[i] = maximize(objective, parameters_of(policies[i]), options_.update,
                          derive_seed(seed_, Purpose::kExploration, updates_), pool);
  });
  const auto best = std::ranges::max_element(ascents, {}, &Ascent::value);
  Climbed climbed{policies[best - ascents.begin()], best->value};
  climbed.policy.approximator().assign(best->point);
  return climbed;
}

std::shared_ptr<Regressor> ModelBasedRule::fit_model(Pending pending, ThreadPool& pool) {
  require_ready();
  const std::size_t count = episodes_.size() + pending.size();
  if (world_.dynamics() || (model_ && modelled_ == count)) return model_;
  const auto fit = options_.model == "gp" ? fit_gaussian_process : fit_local_regression;
  model_ = fit(data_with(pending).examples(), {.inducing = options_.inducing}, pool);
  modelled_ = count;
  return model_;
}

double ModelBasedRule::predicted_return(Pending pending, std::span<const double> parameters,
                                        std::span<double> gradient, ThreadPool& pool) {
  const ClosedLoop loop = loop_of(policy_, fit_model(pending, pool));
  const auto prediction =
      predictor(starts_of(data_with(pending)), options_.particles, options_.horizon.value());
  const auto objective = [&](std::span<const double> at, std::span<double> slopes) {
    return prediction->value(loop, at, slopes, usable(pool));
  };
  // The spread of the exploration is among a policy's parameters, and has no part in this.
  std::vector<double> point = parameters_of(policy_);
  if (!parameters.empty()) {
    Approximator(policy_.approximator()).assign(parameters);  // checks them
    std::copy_n(parameters.begin(), point.size(), point.begin());
  }
  std::ranges::fill(gradient, 0);
  return with_chosen_gradient(objective, options_.update, point,
                              gradient.first(std::min(gradient.size(), point.size())));
}

Forecast ModelBasedRule::predict(Pending pending, std::span<const double> mean,
                                 Rows<const double> covariance, ThreadPool& pool) {
  constexpr Index kForBands = 512;
  const ClosedLoop loop = loop_of(policy_, fit_model(pending, pool));
  Starts start = data_with(pending).starts(1);
  checked_belief(mean.empty() ? start.means.flat() : mean,
                 covariance.rows == 0 ? start.covariance.view() : covariance, world_.states());
  std::ranges::copy(mean, start.means[0]);
  std::ranges::copy(covariance.flat(), start.covariance[0]);
  return predictor(start, std::max(options_.particles, kForBands), options_.horizon.value())
      ->forecast(loop, parameters_of(policy_), usable(pool));
}

TrialData ModelBasedRule::data_with(Pending pending) const {
  if (episodes_.empty() && pending.empty())
    fail("This agent has no episode yet. Call add_episode or learn first.");
  TrialData data(world_);
  for (const Pending part : {Pending(episodes_), pending}) {
    for (const Episode& episode : part) data.add(episode);
  }
  return data;
}

Random ModelBasedRule::random(Purpose purpose, Index item) const {
  return {derive_seed(seed_, Purpose::kModel, updates_), purpose, static_cast<std::uint64_t>(item)};
}

Starts ModelBasedRule::starts_of(const TrialData& data) const {
  constexpr Index kGaussians = 12;
  return data.starts(options_.uses_particles() ? options_.particles : kGaussians);
}

std::unique_ptr<Predictor> ModelBasedRule::predictor(const Starts& starts, Index particles,
                                                     Index horizon) const {
  const Predictor::Span span{horizon, options_.gamma};
  if (!options_.uses_particles()) return make_gaussians(starts, span);
  return make_particles(starts, span, particles, options_.prediction == "pegasus",
                        random(Purpose::kDynamics));
}

ClosedLoop ModelBasedRule::loop_of(const Policy& policy, const std::shared_ptr<Regressor>& model,
                                   double widening) const {
  return {world_, model, policy,
          options_.uses_particles() ? Approximation::kMoments
                                    : approximation_named(options_.prediction),
          widening};
}

Policy ModelBasedRule::new_policy(const Moments& observations, Index number) const {
  constexpr double kOutputSpread = 0.1;
  const PolicyOptions& design = policy_.options();
  Policy policy(policy_.spaces(), design, 0);
  policy.approximator().initialize(random(Purpose::kPolicyStart, number), kOutputSpread);
  for (Index k = 0; design.normalize && k < policy.inputs(); ++k) {
    if (std::ranges::count(design.angles, k) == 0)
      policy.approximator().normalizer().standardize(k, observations.mean(k),
                                                     observations.spread(k));
  }
  return policy;
}

// Python's dynamics gain nothing from threads.
ThreadPool& ModelBasedRule::usable(ThreadPool& pool) {
  return world_.dynamics() && !world_.dynamics()->traits().concurrent ? one_thread_ : pool;
}

void ModelBasedRule::persist(const Archive& archive) {
  policy_.persist(archive / "policy");
  archive.value("is_blank", is_blank_);
  archive.value("updates", updates_);
  world_.persist(archive / "world");
  persist_episodes(archive / "episodes", policy_.spaces(), episodes_);
  if (archive.is_reading()) model_ = nullptr;
}

Algorithm model_based() {
  return episode_algorithm<ModelBasedRule>(
      "ModelBased", "Policy search on a model, with a choice of model, prediction and optimiser.",
      175, Algorithm::kModel);
}

Algorithm pilco() {
  return episode_algorithm<Pilco>(
      "PILCO", "Analytic gradients through a Gaussian process, by moment matching.", 175,
      Algorithm::kModel);
}

}  // namespace policysearch
