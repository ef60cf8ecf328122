// What the guided methods share: where their cost and model come from, and the supervised step.
#pragma once

#include "policysearch/guided/guide.hpp"
#include "policysearch/learner/episode_rule.hpp"
#include "policysearch/model/mixture.hpp"

namespace policysearch {

struct GuidedOptions : EpisodeRuleOptions {
  PolicyOptions policy;
  double learning_rate = 3e-3;
  Index batch_size = 512;
  Index supervised_steps = 500;
  Index replay_size = 100'000;
  Index clusters = 30;

  void declare(OptionTable& table);
  void complete(const Setup& setup);
};

// They work on the physical state of a built-in task, and otherwise on observations.
class GuidedRule : public EpisodeRule {
 public:
  GuidedRule(const Setup& setup, const GuidedOptions& options, std::string_view name);

  void require_ready() const override;
  Metrics update(std::span<const Episode> episodes, ThreadPool& pool) final;
  const Policy& policy() const final { return learned_.policy; }
  void persist(const Archive& archive) override;

 protected:
  struct Learned {
    Policy policy;
    Optimizer optimizer;
    Index updates = 0;
    Index model_steps = 0;
  };
  // An update under way. It changes a copy of what has been learned.
  struct Update {
    Learned next;
    std::vector<Table<double>> episodes;  // as points
    std::vector<double> spreads;          // of their states
    std::optional<MixtureDynamics> mixture;
    ThreadPool& pool;
  };

  virtual bool fits_dynamics() const = 0;
  // It must change its own state only once nothing can throw.
  virtual Metrics improve(Update& update) = 0;

  PolicyAtPoints at_points(const Policy& policy, const Update& update) const {
    return {policy, dimensions_, physics_.get(), update.spreads};
  }
  // A stream of its own for each purpose and item of each update.
  Random random(const Update& update, Purpose purpose, Index item = 0) const {
    return {derive_seed(seed_, Purpose::kModel, update.next.updates), purpose,
            static_cast<std::uint64_t>(item)};
  }
  // Threads share the calls, unless the cost or the dynamics are Python's.
  void for_each(Index count, ThreadPool& pool, FunctionRef<void(Index)> visit) const;
  void imitate(const Lessons& lessons, Update& update) const;
  // A transition from step t of an episode, as MixtureDynamics takes it.
  void write_transition(const Table<double>& points, Index t, double* transition) const;

  const Dimensions& dimensions() const { return dimensions_; }
  const Limits& limits() const { return limits_; }
  const Cost& cost() const { return *cost_; }
  const Dynamics* known_dynamics() const { return dynamics_.get(); }

 private:
  // What a checkpoint cannot hold, it must be given again.
  struct Needs {
    std::uint8_t physics = 0;
    std::uint8_t cost = 0;
    std::uint8_t dynamics = 0;
  };

  void choose_model();
  void persist_model(const Archive& archive);
  Table<double> points_of(const Episode& episode) const;

  GuidedOptions options_;
  std::string name_;
  std::uint64_t seed_;
  Problem problem_;
  Limits limits_;
  Needs needs_;
  Dimensions dimensions_;
  std::shared_ptr<const Physics> physics_;
  std::shared_ptr<const Dynamics> dynamics_;
  std::shared_ptr<const Cost> cost_;
  Learned learned_;
  Table<double> transitions_;  // the latest, if it fits dynamics
};

}  // namespace policysearch
