#include "policysearch/gradient/on_policy.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/estimate/divergence.hpp"

namespace policysearch {
namespace {

// Evenly spread rows, few enough that measuring an update costs little beside making it.
std::vector<Index> probe_rows(Index size) {
  std::vector<Index> rows(std::min(size, std::clamp(size / 8, kMaxLanes, 2 * kTile)));
  for (Index i = 0; i < std::ssize(rows); ++i) {
    // The offset keeps the probes from falling on the same step of every environment.
    rows[i] = i * size / std::ssize(rows) + i * 7 % (size / std::ssize(rows));
  }
  return rows;
}

}  // namespace

void OnPolicyOptions::declare(OptionTable& table) {
  StepOptions::declare(table);
  critic.declare(table);
  declare_optimizer(table, optimizer);
  table.add(
      "target_kl", &target_kl, kNonNegative,
      "The policy's rate is lowered while updates move it further than this. 0 turns that off.");
  table.add("max_grad_norm", &max_grad_norm, kNonNegative,
            "Longer gradients are shortened to this. 0 leaves them alone.");
  declare_entropy_weight(table, entropy_weight);
}

void OnPolicyOptions::complete(const Setup& setup) {
  StepOptions::complete(setup);
  critic.complete(policy);
}

void EpisodeOptions::declare(OptionTable& table) {
  table.add("episodes_per_update", &episodes_per_update, kCount, "Episodes in each update.");
  declare_discount_gradient(table, discount_gradient);
  declare_max_steps(table, max_steps);
  OnPolicyOptions::declare(table);
}

void EpisodeOptions::complete(const Setup& setup) {
  OnPolicyOptions::complete(setup);
  if (!setup.problem.fixed_count && !setup.options.contains("num_envs")) {
    num_envs = std::min(num_envs, episodes_per_update);
  }
}

void RolloutOptions::declare(OptionTable& table) {
  table.add("rollout_steps", &rollout_steps, kCount,
            message("Steps of each environment between updates. By default ", steps_per_update,
                    " in all."));
  table.add("gae_lambda", &gae_lambda, kFraction,
            "From one-step advantages at 0 to Monte Carlo ones at 1.");
  OnPolicyOptions::declare(table);
}

void RolloutOptions::complete(const Setup& setup) {
  OnPolicyOptions::complete(setup);
  if (!rollout_steps) rollout_steps = std::max<Index>(steps_per_update / num_envs, 4);
}

OnPolicyRule::Learned OnPolicyRule::start(const Setup& setup, const OnPolicyOptions& options,
                                          bool has_critic) {
  Policy policy = starting_policy(setup, options.policy);
  const Index size = policy.approximator().size();
  std::optional<Critic> critic;
  if (has_critic) {
    critic.emplace(setup.problem.spaces.observation, options.critic.function(options.policy),
                   setup.seed);
  }
  const Index critic_size = critic ? critic->approximator().size() : 0;
  return {std::move(policy), Optimizer(options.optimizer, size, options.max_grad_norm),
          std::move(critic), Optimizer(options.optimizer, critic_size, options.max_grad_norm)};
}

OnPolicyRule::OnPolicyRule(const Setup& setup, const OnPolicyOptions& options, Need need,
                           bool has_critic)
    : options_(options),
      seed_(setup.seed),
      need_(need),
      learned_(start(setup, options, has_critic)),
      before_(learned_),
      rollout_(setup.problem.spaces, options.num_envs, setup.seed, {need.episodes > 0}),
      batch_(setup.problem.spaces) {
  const auto inputs = static_cast<double>(policy().approximator().function().shape().inputs);
  const double row = 2.5 * Transitions::bytes_per_row(setup.problem.spaces) + 8 * inputs + 64;
  require_memory(
      row * static_cast<double>(need.steps + need.episodes), "The experience of one update",
      need.episodes > 0 ? "Lower episodes_per_update." : "Lower rollout_steps or num_envs.");
}

Need OnPolicyRule::need() const {
  if (need_.episodes > 0) return {0, need_.episodes - rollout_.episodes(), need_.max_steps};
  return {.steps = need_.steps - rollout_.steps()};
}

Metrics OnPolicyRule::update(ThreadPool& pool) {
  rollout_.gather(batch_);
  if (batch_.size() == 0) return {};
  before_ = learned_;
  Metrics metrics;
  try {
    metrics = learn_from_batch(pool);
  } catch (const NumericalError&) {
    learned_ = before_;
    rollout_.clear();  // it would only fail again
    throw;
  } catch (...) {
    learned_ = before_;
    throw;
  }
  commit();
  rollout_.clear();
  return metrics;
}

Metrics OnPolicyRule::learn_from_batch(ThreadPool& pool) {
  const Rows<const double> observations = batch_.observations.view();
  const Moments moments(observations);
  learned_.policy.approximator().adapt(moments);
  if (learned_.critic) learned_.critic->approximator().adapt(moments);
  scores_.set_batch(policy(), observations, batch_.actions.view(), pool);

  Metrics metrics = improve(batch_, scores_, pool);
  learned_.steps += batch_.size();

  if (!all_finite(policy().approximator().parameters()) ||
      (learned_.critic && !all_finite(critic().approximator().parameters()))) {
    fail_as_diverged();
  }
  if (!metrics.empty() && metrics.front().name == "kl") return metrics;

  gather_rows(observations, probe_rows(batch_.size()), probes_);
  const Comparison change = compare_policies(before_.policy, policy(), probes_.view(), pool);
  // As a policy narrows, the same step in its parameters changes it more.
  if (options_.target_kl > 0 && std::isfinite(change.kl)) {
    const double excess = std::clamp(change.kl / options_.target_kl, 0.5, 4.0);
    learned_.caution = std::clamp(learned_.caution * std::pow(excess, 0.25), 1.0, 100.0);
  }
  metrics.insert(metrics.begin(), {{"kl", change.kl}, {"entropy", change.entropy}});
  return metrics;
}

void OnPolicyRule::move_policy(const Buffer<float>& start, std::span<const double> direction,
                               double length) {
  std::ranges::transform(
      start, direction, learned_.policy.approximator().parameters().begin(),
      [=](float from, double way) { return static_cast<float>(from + length * way); });
}

void OnPolicyRule::ascend(const Buffer<float>& gradient) {
  learned_.optimizer.ascend(learned_.policy.approximator().parameters(), gradient,
                            options_.learning_rate * decay() * ease() / learned_.caution);
}

void OnPolicyRule::fit_critic(const Transitions& batch, std::span<const double> targets,
                              Index epochs, Index batch_size, ThreadPool& pool) {
  Critic& critic = learned_.critic.value();
  regression_.set_batch(critic, batch.observations.view(), targets, pool);
  regression_.train(critic, learned_.critic_optimizer,
                    {epochs, batch_size, options_.critic.learning_rate * decay()}, random(), pool);
}

void OnPolicyRule::persist(const Archive& archive) {
  learned_.policy.persist(archive / "policy");
  learned_.optimizer.persist(archive / "optimizer");
  if (learned_.critic) {
    learned_.critic->persist(archive / "critic");
    learned_.critic_optimizer.persist(archive / "critic_optimizer");
  }
  archive.value("learned_steps", learned_.steps);
  archive.value("caution", learned_.caution);
  rollout_.persist(archive / "rollout");
}

}  // namespace policysearch
