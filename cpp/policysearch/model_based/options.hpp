// The three choices of model-based search, a model, a prediction and an optimiser, and which of
// them go together.
#pragma once

#include "policysearch/learner/episode_rule.hpp"
#include "policysearch/model_based/policy_update.hpp"

namespace policysearch {

struct ModelBasedOptions : EpisodeRuleOptions {
  const char* name = "ModelBased";
  bool chooses_model = true;
  std::string model = "gp";
  std::string prediction = "moments";
  UpdateOptions update;
  PolicyOptions policy;
  std::optional<Index> horizon;
  double gamma = 1;
  Index particles = 32;
  Index restarts = 4;
  std::optional<Index> inducing;
  double exploration = 0.1;
  Index warmup_steps = 0;
  Index check_horizon = 0;

  ModelBasedOptions();
  void declare(OptionTable& table);
  void complete(const Setup& setup);
  bool uses_particles() const { return prediction == "pegasus" || prediction == "mean"; }
};

struct PilcoOptions : ModelBasedOptions {
  PilcoOptions();
  void declare(OptionTable& table);
};

}  // namespace policysearch
