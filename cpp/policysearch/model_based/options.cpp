#include "policysearch/model_based/options.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/env/dynamics.hpp"
#include "policysearch/stages/elementary.hpp"

namespace policysearch {

ModelBasedOptions::ModelBasedOptions() {
  num_envs = episodes_per_update = 1;
  policy.kind = "rbf";
  policy.hidden = {32};
  policy.basis = 30;
  policy.bounded = true;
  policy.initial_std = 1;
}

void ModelBasedOptions::declare(OptionTable& table) {
  table.add_choice(
      "model", &model, {"gp", "lwbr", "known"},
      "A Gaussian process, locally weighted Bayesian regression, or the task's own dynamics.");
  table.add_choice("prediction", &prediction,
                   {"pegasus", "mean", "moments", "linearize", "sigma_points"},
                   "Particles, with or without the model's doubt; or one of three Gaussian "
                   "approximations. Without a GP, the default is sigma_points.");
  update.declare(table);
  table.add("horizon", &horizon, {1, 1e5},
            "Steps that are predicted. By default the time limit, up to 40.");
  table.add("gamma", &gamma, kFraction, "The discount factor.");
  table.add("particles", &particles, {1, 1e5}, "Scenarios in a prediction by particles.");
  table.add("restarts", &restarts, {0, 1000},
            "New random policies that look for a rival to the present one, in each update.");
  table.add("inducing", &inducing, kCount,
            "The most points of a GP. More examples act through these. By default 100 to 400, more "
            "for more inputs.");
  policy.declare_bounded(table);
  table.add("exploration", &exploration, {1e-6, 1e6},
            "The spread of the actions after the first update, as a share of half their range.");
  table.add("warmup_steps", &warmup_steps, kNonNegative,
            "Steps of experience before the policy first changes. From a clone, with a model to "
            "learn, the default is those of five trials.");
  table.add("check_horizon", &check_horizon, {0, 1e5},
            "A new policy is taken only if particles find it better over this many steps. From a "
            "clone, the default is twice a trial's.");
  EpisodeRuleOptions::declare(table);
  table.remove("max_steps");
  table.add("max_steps", &max_steps, kCount,
            "Where a trial is cut. By default at 5/8 of the time limit or else of the horizon, up "
            "to 100.");
}

void ModelBasedOptions::complete(const Setup& setup) {
  const Problem& problem = setup.problem;
  const auto given = [&](const char* option) { return setup.options.contains(option); };
  if (problem.dynamics && !given("model") && chooses_model) model = "known";
  if (!given("prediction") && model != "gp") prediction = "sigma_points";
  if (prediction == "moments" && model != "gp") {
    fail<OptionError>(
        "prediction='moments' needs model='gp': model='", model,
        "' has no exact moments. Use prediction='sigma_points', 'linearize' or 'pegasus'.");
  }
  if (prediction == "moments" && inducing > 2000)
    fail<OptionError>(
        "Moment matching is limited to 2,000 points. Lower inducing, or use sigma points.");
  update.complete();
  if (!horizon) horizon = problem.max_steps > 0 ? std::min<Index>(problem.max_steps, 40) : 40;
  if (!max_steps)
    max_steps = std::min<Index>(
        ceil_div(5 * (problem.max_steps > 0 ? problem.max_steps : *horizon), 8), 100);

  const Index observations = problem.spaces.observation.size();
  if (!given("angles") && setup.start) policy.angles = setup.start->options().angles;
  if (!given("angles") && problem.physics && problem.physics->dimensions().states == observations)
    policy.angles = problem.physics->angles();
  check_angles(policy.angles, observations);
  const Index inputs = observations + std::ssize(policy.angles) + problem.spaces.action.size();
  if (!inducing) inducing = std::clamp<Index>(100 + 75 * (inputs - 6), 100, 400);
  if (setup.is_warm() && model != "known" && !given("warmup_steps")) warmup_steps = 5 * *max_steps;
  if (setup.is_warm() && !given("check_horizon"))
    check_horizon = std::min<Index>(2 * *max_steps, 1000);
  if (!setup.start) return;
  policy.kind = setup.start->options().kind;
  if (!given("restarts")) restarts = 0;  // what the user brings is improved, never replaced
}

PilcoOptions::PilcoOptions() {
  name = "PILCO";
  chooses_model = false;
}

void PilcoOptions::declare(OptionTable& table) {
  ModelBasedOptions::declare(table);
  for (const char* fixed : {"model", "prediction", "particles"}) table.remove(fixed);
}

}  // namespace policysearch
