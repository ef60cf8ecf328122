// What rules with a replay memory share: drawing minibatches, sharing them between threads, Adam
// steps for policy and critics, and target networks. A rule supplies the gradients of one tile.
//
// All gradients of an update are taken at the same parameters. Threads then meet only twice in an
// update, and one that is interrupted or diverges changes nothing.
#pragma once

#include "policysearch/experience/replay.hpp"
#include "policysearch/learner/online_rule.hpp"
#include "policysearch/optimize/optimizer.hpp"
#include "policysearch/policy/critic_pass.hpp"

namespace policysearch {

struct OffPolicyOptions : OnlineOptions {
  CriticTraining critic;
  Index replay_size = 1'000'000;
  Index batch_size = 128;
  double updates_per_step = 1;
  std::string precision = "float32";

  void declare(OptionTable& table);
  void complete(const Setup& setup);
};

// For rules whose critics judge continuous actions, and have targets.
struct ActionCriticOptions : OffPolicyOptions {
  double tau = 0.01;

  ActionCriticOptions();
  void declare(OptionTable& table);
};

// The policy of a warm start, which the learner's stays near while its critics may be wrong.
struct Anchor {
  const Policy* policy;  // null if there is none
  float reach;           // in own units
};

class OffPolicyRule : public OnlineRule {
 public:
  Need need() const final { return owed_ >= 1 ? Need() : OnlineRule::need(); }
  Metrics update(ThreadPool& pool) final;
  void persist(const Archive& archive) override;

 protected:
  struct Plan {
    Index critics = 1;
    std::optional<double> tau = {};  // with one, critics take the action and have targets
    bool target_policy = false;
    Index policy_delay = 1;  // the policy and the targets move once in this many updates
    double noise_correlation = 0;
  };

  // Sums over the samples of a minibatch.
  struct Tally {
    double value = 0;
    double squared_error = 0;
    double extra = 0;  // the rule's own
  };

  // A tile of a minibatch, and where its gradients go. With critics of actions, a tile comes once
  // for them and once for the policy, so that threads can share the work more evenly.
  struct Tile {
    const Transitions& steps;
    Samples samples;
    float share;  // of one sample in the minibatch
    Draws draws;
    std::span<Buffer<float>> critic_gradients;  // empty if they are not wanted
    float* policy_gradient;                     // null if it is not wanted
    Tally& tally;
  };

  OffPolicyRule(const Setup& setup, const OffPolicyOptions& options, const Plan& plan);

  virtual void add_gradients(const Tile& tile) const = 0;
  // The update stands, so what a rule learns besides policy and critics may change too.
  virtual void commit(const Tally& /*mean*/) {}
  void adapt(const Adaptation& adaptation) override;
  Metrics metrics() const override;

  // Adds the critics' gradients toward r + γ `next_values`, and returns the errors of their least.
  // `weights` are the samples' importance.
  TileRow fit_critics(const Tile& tile, const TileRow& next_values,
                      const TileRow* weights = nullptr) const;

  std::span<const Approximator> critics() const { return critics_; }
  std::span<const Approximator> target_critics() const { return target_critics_; }
  const Policy& target_policy() const { return target_policy_.value(); }
  Anchor anchor() const;
  const Tally& latest() const { return latest_; }

 private:
  // One task's share of a minibatch.
  struct alignas(kPacketBytes) Worker {
    Range rows;
    Transitions steps;
    std::vector<Buffer<float>> critic_gradients;
    Buffer<float> policy_gradient;
    Tally tally = {};
    bool sound = true;
  };

  const Policy& behaviour() const final {
    return warming_up() && warmup_policy_ ? *warmup_policy_ : policy();
  }
  void learn(const Transitions& steps, Chosen environments, ThreadPool& pool) final;
  void hire_workers(const Spaces& spaces);
  void work_off_debt(ThreadPool& pool);
  void update_once(ThreadPool& pool);
  void find_gradients(Worker& worker, bool for_policy) const;
  void step_networks(std::span<Worker> workers, bool with_policy, ThreadPool& pool);

  OffPolicyOptions options_;
  Plan plan_;
  std::uint64_t seed_;
  Precision precision_;
  Replay replay_;
  std::optional<Policy> warmup_policy_;
  std::optional<Policy> target_policy_;
  std::optional<Policy> anchor_;
  std::vector<Approximator> critics_;
  std::vector<Approximator> target_critics_;
  std::vector<Optimizer> optimizers_;  // the critics', and then the policy's
  std::vector<Worker> workers_;        // those for the critics first
  Index chunks_ = 0;
  Index updates_ = 0;
  double owed_ = 0;  // updates
  Tally latest_;
};

}  // namespace policysearch
