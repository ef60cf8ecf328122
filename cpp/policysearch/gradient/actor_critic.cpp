// The online actor-critic (Sutton and Barto 2018, sections 13.5 and 13.6). After each step,
//   δ = r + γ V(s') - V(s),   z ← γ λ z + ∇V(s),   w ← w + β δ z,
// and likewise for the policy, with γᵗ ∇ log π(a | s) in its trace. Environments that are stepped
// together have a trace each, and their updates are averaged.
#include <cmath>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/estimate/score.hpp"
#include "policysearch/gradient/rules.hpp"
#include "policysearch/learner/online_rule.hpp"
#include "policysearch/learner/step_learner.hpp"
#include "policysearch/optimize/optimizer.hpp"
#include "policysearch/policy/critic_pass.hpp"

namespace policysearch {
namespace {

struct ActorCriticOptions : OnlineOptions {
  CriticTraining critic;
  std::string optimizer = "adam";
  double gae_lambda = 0;
  bool discount_gradient = false;

  ActorCriticOptions() {
    num_envs = 16;
    learning_rate = 1e-4;
    decay_steps = 1'000'000;
    warm = {60'000, 0.1};
  }

  void declare(OptionTable& table) {
    table.add("gae_lambda", &gae_lambda, kFraction,
              "Decay of the eligibility traces. 0 is the one-step method.");
    declare_discount_gradient(table, discount_gradient);
    declare_optimizer(table, optimizer);
    critic.declare(table);
    OnlineOptions::declare(table);
  }

  void complete(const Setup& setup) {
    OnlineOptions::complete(setup);
    critic.complete(policy);
  }
};

// The mean over steps of δ z, for one function.
class Traces {
 public:
  // Adds the weighted gradients of some rows of the steps.
  using AddGradients = FunctionRef<void(Chosen rows, std::span<const double> weights, float* sum)>;

  Traces(Index environments, Index size, double decay)
      : size_(size), decay_(static_cast<float>(decay)) {
    const Index rows = decay > 0 ? environments : 0;
    require_memory(static_cast<double>(rows) * static_cast<double>(size) * sizeof(float),
                   "A trace for each environment", "Lower num_envs, or set gae_lambda to 0.");
    traces_.resize(rows, round_up(size, kMaxLanes) + kMaxLanes);
  }

  const Buffer<float>& direction(const Transitions& steps, Chosen environments,
                                 std::span<const double> errors, std::span<const double> emphases,
                                 AddGradients add, ThreadPool& pool) {
    weights_.resize(errors.size());
    std::ranges::transform(errors, emphases, weights_.begin(), std::multiplies());
    return sum_.over(order_.all(steps.size()), size_, pool, [&](Chosen rows, float* sum) {
      if (decay_ == 0) return add(rows, weights_, sum);
      for (const Index& row : rows) {
        float* trace = traces_[environments[row]];
        add(Chosen(&row, 1), emphases, trace);
        const auto error = static_cast<float>(errors[row]);
        const float kept = *steps.outcomes[row] == kRunning ? decay_ : 0;
        for (Index i = 0; i < size_; ++i) {
          sum[i] += error * trace[i];
          trace[i] =
              std::abs(trace[i]) > 1e-20F ? kept * trace[i] : 0;  // subnormal numbers are slow
        }
      }
    });
  }

  void clear() { std::ranges::fill(traces_.flat(), 0.0F); }
  void persist(const Archive& archive) { archive.fixed("traces", traces_.flat()); }

 private:
  Index size_;
  float decay_;
  Table<float> traces_;
  std::vector<double> weights_;
  RowOrder order_;
  GradientSum sum_;
};

class ActorCritic final : public OnlineRule {
 public:
  using Options = ActorCriticOptions;

  ActorCritic(const Setup& setup, const Options& options)
      : OnlineRule(setup, options),
        options_(options),
        critic_(make_critic(setup.problem.spaces.observation, 0,
                            options.critic.function(options.policy),
                            Random(setup.seed, Purpose::kCriticStart))),
        optimizer_(options.optimizer, policy().approximator().size()),
        critic_optimizer_(options.optimizer, critic_.size()),
        traces_(options.num_envs, policy().approximator().size(),
                options.gamma * options.gae_lambda),
        critic_traces_(options.num_envs, critic_.size(), options.gamma * options.gae_lambda),
        discounts_(options.num_envs, 1),
        ones_(options.num_envs, 1) {}

  void abandon_episodes() override {
    OnlineRule::abandon_episodes();
    traces_.clear();
    critic_traces_.clear();
    discounts_ = ones_;
  }

  void persist(const Archive& archive) override {
    OnlineRule::persist(archive);
    critic_.persist(archive / "critic");
    optimizer_.persist(archive / "optimizer");
    critic_optimizer_.persist(archive / "critic_optimizer");
    traces_.persist(archive / "policy");
    critic_traces_.persist(archive / "critic");
    archive.fixed("discounts", discounts_);
    recent_.persist(archive);
  }

 private:
  void learn(const Transitions& steps, Chosen environments, ThreadPool& pool) override {
    take_discounts(steps, environments);
    if (warming_up()) return;
    const InterruptCheck whole_or_not_at_all(nullptr);
    measure_errors(steps, pool);

    scores_.set_batch(policy(), steps.observations.view(), steps.actions.view(), pool);
    const auto add_scores = [&](Chosen rows, std::span<const double> weights, float* sum) {
      scores_.add_tile(policy(), rows, FixedWeights{weights, 1}, 0, sum);
    };
    const auto add_value_gradients = [&](Chosen rows, std::span<const double> weights, float* sum) {
      TileRow factors{};
      FixedWeights{weights, 1}(rows, factors, factors);
      pass(steps.observations, {rows.front(), rows.back() + 1}).add_gradient(factors, sum);
    };
    const Buffer<float>& for_policy =
        traces_.direction(steps, environments, errors_, emphases_, add_scores, pool);
    const Buffer<float>& for_critic =
        critic_traces_.direction(steps, environments, errors_, ones_, add_value_gradients, pool);
    if (!all_moderate(for_policy) || !all_moderate(for_critic)) {
      traces_.clear();
      critic_traces_.clear();
      fail_as_diverged();
    }

    // Plain gradient steps are the book's, with δ in the task's own units.
    const double unit = options_.optimizer == "sgd" ? units().unit : 1;
    optimizer_.ascend(learned_policy().approximator().parameters(), for_policy,
                      options_.learning_rate * decay() * ease() * unit);
    critic_optimizer_.ascend(critic_.parameters(), for_critic,
                             options_.critic.learning_rate * decay());
  }

  void take_discounts(const Transitions& steps, Chosen environments) {
    emphases_.resize(steps.size());
    for (Index row = 0; row < steps.size(); ++row) {
      double& discount = discounts_[environments[row]];
      emphases_[row] = discount;
      if (options_.discount_gradient) discount = discount > 1e-15 ? discount * options_.gamma : 0;
      if (*steps.outcomes[row] != kRunning) discount = 1;
    }
  }

  // δ over the number of steps, in the critic's units.
  void measure_errors(const Transitions& steps, ThreadPool& pool) {
    errors_.resize(steps.size());
    values_.resize(steps.size());
    critic_.for_each_tile(steps.size(), pool, [&](Range rows) {
      const TileRow next = pass(steps.next_observations, rows).values();
      const TileRow now = pass(steps.observations, rows).values();
      for (Index i = 0, row = rows.begin; row < rows.end; ++i, ++row) {
        values_[row] = now[i];
        errors_[row] =
            units().target(*steps.rewards[row], *steps.outcomes[row], options_.gamma, next[i]) -
            now[i];
      }
    });
    for (Index row = 0; row < steps.size(); ++row) {
      recent_.add(units().centre + units().unit * values_[row], units().unit * errors_[row]);
      errors_[row] /= static_cast<double>(steps.size());
    }
  }

  CriticPass pass(const Table<double>& observations, Range rows) const {
    return {{&critic_, 1}, observations.slice(rows), {rows.size()}};
  }

  void adapt(const Adaptation& adaptation) override { adaptation.apply(critic_); }
  Metrics metrics() const override { return recent_.metrics(); }

  Options options_;
  Approximator critic_;
  Optimizer optimizer_;
  Optimizer critic_optimizer_;
  Traces traces_;
  Traces critic_traces_;
  std::vector<double> discounts_;  // γᵗ in each environment
  std::vector<double> ones_;
  RecentErrors recent_;
  ScoreSum scores_;
  std::vector<double> emphases_;
  std::vector<double> values_;
  std::vector<double> errors_;
};

}  // namespace

Algorithm actor_critic() {
  return step_algorithm<ActorCritic>(
      "ActorCritic", "The online actor-critic: an update after every step, with optional traces.",
      1'000'000);
}

}  // namespace policysearch
