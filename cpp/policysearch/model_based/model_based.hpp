// Policy search on a model (Deisenroth, Neumann and Peters 2013, section 3): after each trial, fit
// a model to all the episodes, and climb the return that it predicts.
#pragma once

#include "policysearch/model_based/options.hpp"
#include "policysearch/model_based/prediction.hpp"

namespace policysearch {

class ModelBasedRule : public EpisodeRule {
 public:
  using Options = ModelBasedOptions;
  // Episodes that no update has taken in yet. They count like the others.
  using Pending = std::span<const Episode>;

  ModelBasedRule(const Setup& setup, const Options& options);

  void require_ready() const override { world_.require_ready(options_.name); }
  bool has_episodes() const override { return !episodes_.empty(); }
  Metrics update(Pending pending, ThreadPool& pool) override;
  const Policy& policy() const override { return policy_; }
  void persist(const Archive& archive) override;

  // Null if the dynamics are known.
  std::shared_ptr<Regressor> fit_model(Pending pending, ThreadPool& pool);
  // What the next update would climb, at the policy's parameters unless others are given. The
  // gradient may be empty.
  double predicted_return(Pending pending, std::span<const double> parameters,
                          std::span<double> gradient, ThreadPool& pool);
  // The mean or the covariance may be empty, for that of the episodes' starts.
  Forecast predict(Pending pending, std::span<const double> mean, Rows<const double> covariance,
                   ThreadPool& pool);

 private:
  struct Outlook {
    Index horizon;
    double widening = 1;  // of a saturating reward
  };
  struct Climbed {
    Policy policy;
    double value;
  };

  double long_run(const Policy& policy, const std::shared_ptr<Regressor>& model,
                  const TrialData& data, ThreadPool& pool);
  Climbed best_after_climbing(std::span<const Policy> policies,
                              const std::shared_ptr<Regressor>& model, const Starts& starts,
                              Outlook outlook, ThreadPool& pool) const;
  TrialData data_with(Pending pending) const;
  Random random(Purpose purpose, Index item = 0) const;
  Starts starts_of(const TrialData& data) const;
  std::unique_ptr<Predictor> predictor(const Starts& starts, Index particles, Index horizon) const;
  ClosedLoop loop_of(const Policy& policy, const std::shared_ptr<Regressor>& model,
                     double widening = 1) const;
  Policy new_policy(const Moments& observations, Index number) const;
  ThreadPool& usable(ThreadPool& pool);

  Options options_;
  std::uint64_t seed_;
  World world_;
  Policy policy_;
  std::uint8_t is_blank_;  // the policy only served to act at random
  Index updates_ = 0;
  std::vector<Episode> episodes_;

  // A model depends on the episodes alone, so a checkpoint need not hold it.
  std::shared_ptr<Regressor> model_;
  std::size_t modelled_ = 0;
  ThreadPool one_thread_{1};
};

}  // namespace policysearch
