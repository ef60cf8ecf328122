#include "policysearch/gradient/off_policy.hpp"

#include <cmath>
#include <cstring>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/simd.hpp"
#include "policysearch/estimate/gradient_sum.hpp"
#include "policysearch/function/bfloat16.hpp"
#include "policysearch/gradient/pathwise.hpp"

namespace policysearch {
namespace {

constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();

// Random actions that cover the range about evenly.
Policy random_policy(const Spaces& spaces, bool squash) {
  PolicyOptions options;
  options.kind = "linear";
  options.initial_std = 0.8;
  options.squash = squash;
  return {spaces, options, 0};
}

// to += share · (from - to)
void track(const Buffer<float>& from, Buffer<float>& to, double share, Range part) {
  using namespace simd;
  const float* source = from.data();
  float* target = to.data();
  for (Index i = part.begin; i < part.end; i += kLanes) {
    store(target + i, fma(share, load(source + i) - load(target + i), load(target + i)));
  }
}

}  // namespace

void OffPolicyOptions::declare(OptionTable& table) {
  table.add("replay_size", &replay_size, {1, 4e9}, "The latest steps that are kept to learn from.");
  table.add("batch_size", &batch_size, kCount, "Samples in each gradient step.");
  table.add("updates_per_step", &updates_per_step, {0, 1e6},
            "Gradient steps for each step of experience.");
  table.add_choice("precision", &precision, {"float32", "bfloat16"},
                   "Of large networks' products in an update. Without AVX512-BF16 it is float32.");
  critic.declare(table);
  OnlineOptions::declare(table);
}

void OffPolicyOptions::complete(const Setup& setup) {
  OnlineOptions::complete(setup);
  critic.complete(policy);
}

ActionCriticOptions::ActionCriticOptions() {
  policy.activation = "relu";
  critic.kind = "mlp";
  warm = {10'000, 0.1};
}

void ActionCriticOptions::declare(OptionTable& table) {
  table.add("tau", &tau, kFraction,
            "The share of the way that targets move toward their networks.");
  OffPolicyOptions::declare(table);
  table.remove("critic");
}

OffPolicyRule::OffPolicyRule(const Setup& setup, const OffPolicyOptions& options, const Plan& plan)
    : OnlineRule(setup, options, {.noise_correlation = plan.noise_correlation}),
      options_(options),
      plan_(plan),
      seed_(derive_seed(setup.seed, Purpose::kReplay)),
      precision_(options.precision == "bfloat16" && has_bfloat16() ? Precision::kBfloat16
                                                                   : Precision::kFloat),
      replay_(setup.problem.spaces, options.num_envs, options.replay_size, !plan.tau),
      latest_{kNoValue, kNoValue, kNoValue} {
  const Spaces& spaces = setup.problem.spaces;
  for (Index index = 0; index < plan.critics; ++index) {
    critics_.push_back(make_critic(spaces.observation, plan.tau ? spaces.action.size() : 0,
                                   options.critic.function(options.policy),
                                   Random(setup.seed, Purpose::kCriticStart, index)));
    require_memory(24.0 * sizeof(float) * static_cast<double>(critics_.back().size()),
                   "Training these critics", "Use smaller hidden layers.");
    optimizers_.emplace_back("adam", critics_.back().size());
  }
  optimizers_.emplace_back("adam", policy().approximator().size());
  if (plan.tau) target_critics_ = critics_;
  if (plan.target_policy) target_policy_ = policy();
  if (plan.tau && options.ease_steps > 0) anchor_ = policy();
  if (plan.tau && !setup.start) warmup_policy_ = random_policy(spaces, options.policy.squash);
  hire_workers(spaces);
}

// Each chunk has gradients of its own to clear and to sum, so large ones cost less than many.
void OffPolicyRule::hire_workers(const Spaces& spaces) {
  const Index samples = options_.batch_size;
  const Index wanted = samples < 32 ? 1 : std::clamp<Index>(samples / (2 * kTile), 2, 8);
  const Index length = round_up(ceil_div(samples, wanted), simd::kLanes);
  chunks_ = ceil_div(samples, length);
  for (Index task = 0; task < (plan_.tau ? 2 : 1) * chunks_; ++task) {
    const bool for_critics = task < chunks_;
    workers_.push_back(
        {Range{0, samples}.piece(task % chunks_, length), Transitions(spaces),
         std::vector(for_critics ? critics_.size() : 0, Buffer<float>(critics_[0].size())),
         Buffer<float>(for_critics && plan_.tau ? 0 : policy().approximator().size())});
  }
}

Metrics OffPolicyRule::update(ThreadPool& pool) {
  // Asked with nothing new and nothing owed, it makes one more update.
  if (stored_steps() == 0 && owed_ < 1) {
    if (warming_up() || replay_.empty()) return {};
    owed_ += 1;
  }
  work_off_debt(pool);
  OnlineRule::update(pool);
  return metrics();
}

void OffPolicyRule::learn(const Transitions& steps, Chosen environments, ThreadPool& pool) {
  for (Index row = 0; row < steps.size(); ++row) replay_.add(environments[row], steps, row);
  owed_ +=
      options_.updates_per_step * static_cast<double>(std::min(steps.size(), steps_since_warmup()));
  work_off_debt(pool);
}

void OffPolicyRule::work_off_debt(ThreadPool& pool) {
  for (; owed_ >= 1 && !replay_.empty(); owed_ -= 1) {
    poll_interrupt();
    update_once(pool);
  }
}

void OffPolicyRule::update_once(ThreadPool& pool) {
  const bool with_policy = (updates_ + 1) % plan_.policy_delay == 0;
  const std::span<Worker> workers =
      std::span(workers_).first(with_policy ? workers_.size() : chunks_);
  pool.run(std::ssize(workers), [&](Index task) { find_gradients(workers[task], with_policy); });

  Tally mean;
  const double share = 1 / static_cast<double>(options_.batch_size);
  for (const Worker& worker : workers) {
    if (!worker.sound) {
      owed_ = 0;
      fail_as_diverged();
    }
    mean.value += share * worker.tally.value;
    mean.squared_error += share * worker.tally.squared_error;
    mean.extra += share * worker.tally.extra;
  }
  step_networks(workers, with_policy, pool);
  commit(mean);
  latest_ = mean;
  ++updates_;
}

void OffPolicyRule::find_gradients(Worker& worker, bool for_policy) const {
  const auto for_each_gradient = [&](const auto& visit) {
    for (Buffer<float>& gradient : worker.critic_gradients) visit(gradient);
    if (!worker.policy_gradient.empty()) visit(worker.policy_gradient);
  };
  for_each_gradient(
      [](Buffer<float>& sum) { std::memset(sum.data(), 0, sum.size() * sizeof(float)); });
  worker.tally = {};

  // The critics' worker and the policy's draw the same steps, but different noise.
  Random random(seed_ + worker.rows.begin, Purpose::kReplay, updates_);
  std::array<std::uint64_t, kTile> positions;
  positions.fill(2 * updates_ + (worker.critic_gradients.empty() ? 1 : 0));
  for (Index index = 0; index * kTile < worker.rows.size(); ++index) {
    if (index > 0) poll_interrupt();
    const Range rows = worker.rows.piece(index, kTile);
    worker.steps.resize(rows.size());
    replay_.sample(random, worker.steps);
    add_gradients(
        {worker.steps,
         {rows.size(), precision_},
         1 / static_cast<float>(options_.batch_size),
         {seed_, rows.begin, positions.data()},
         worker.critic_gradients,
         for_policy && !worker.policy_gradient.empty() ? worker.policy_gradient.data() : nullptr,
         worker.tally});
  }
  worker.sound = true;
  for_each_gradient(
      [&](const Buffer<float>& sum) { worker.sound = worker.sound && all_moderate(sum); });
}

// A thread has the same part of every network each time, so Adam's moments stay in its cache.
void OffPolicyRule::step_networks(std::span<Worker> workers, bool with_policy, ThreadPool& pool) {
  const Index count = std::ssize(critics_);
  const Index networks = count + (with_policy ? 1 : 0);
  std::array<Optimizer::Step, 3> steps{};
  for (Index network = 0; network < networks; ++network) {
    const double rate =
        network < count ? options_.critic.learning_rate : options_.learning_rate * ease();
    steps[network] = optimizers_[network].next_step(rate * decay());
  }

  const auto step_part = [&](Index network, Index part) {
    const bool is_critic = network < count;
    Buffer<float>& parameters =
        (is_critic ? critics_[network] : learned_policy().approximator()).parameters();
    const Index size = std::ssize(parameters);
    const Range range = Range{0, size}.piece(part, round_up(ceil_div(size, chunks_), kMaxLanes));
    const auto gradient = [&](Index chunk) -> Buffer<float>& {
      return is_critic ? workers[chunk].critic_gradients[network]
                       : workers.last(chunks_)[chunk].policy_gradient;
    };
    // Summing into this thread's own chunk writes to no memory that another core holds.
    for (Index chunk = 0; chunk < chunks_; ++chunk) {
      if (chunk != part) add_to(gradient(part), gradient(chunk), range);
    }
    optimizers_[network].apply(steps[network], parameters, gradient(part), range);
    if (!with_policy || !plan_.tau || !(is_critic || target_policy_)) return;
    track(parameters,
          (is_critic ? target_critics_[network] : target_policy_->approximator()).parameters(),
          *plan_.tau, range);
  };
  const InterruptCheck whole_or_not_at_all(nullptr);
  pool.run(chunks_, [&](Index part) {
    for (Index network = 0; network < networks; ++network) step_part(network, part);
  });
}

TileRow OffPolicyRule::fit_critics(const Tile& tile, const TileRow& next_values,
                                   const TileRow* weights) const {
  const Transitions& steps = tile.steps;
  const ScratchBlock actions(plan_.tau ? steps.actions.columns() : 0);
  load_block(steps.actions.view(), actions);
  bound_actions(policy(), actions, steps.size(), actions);
  CriticPass pass(critics_, steps.observations.view(), tile.samples, actions);

  TileRow targets{};
  TileRow errors{};
  TileRow shares{};
  for (Index i = 0; i < steps.size(); ++i) {
    targets[i] =
        units().target(*steps.rewards[i], *steps.outcomes[i], options_.gamma, next_values[i]);
    errors[i] = targets[i] - pass.values()[i];
    shares[i] = tile.share * (weights != nullptr ? (*weights)[i] : 1);
    tile.tally.value += pass.values()[i];
    tile.tally.squared_error += errors[i] * errors[i];
  }
  pass.add_regression_gradients(targets, shares, tile.critic_gradients);
  return errors;
}

Anchor OffPolicyRule::anchor() const {
  constexpr double kReachAtEase = 0.1;
  if (!anchor_) return {nullptr, 0};
  const double age =
      static_cast<double>(steps_seen() + 1) / static_cast<double>(options_.ease_steps);
  return {&*anchor_, static_cast<float>(kReachAtEase * age)};
}

void OffPolicyRule::adapt(const Adaptation& adaptation) {
  for (Approximator& critic : critics_) adaptation.apply(critic);
  for (Approximator& critic : target_critics_) adaptation.apply(critic);
  if (target_policy_) target_policy_->approximator().adapt(adaptation.observations);
}

Metrics OffPolicyRule::metrics() const {
  return {{"updates", static_cast<double>(updates_)},
          {"value", units().centre + units().unit * latest_.value},
          {"td_error", units().unit * std::sqrt(latest_.squared_error)}};
}

void OffPolicyRule::persist(const Archive& archive) {
  OnlineRule::persist(archive);
  replay_.persist(archive / "replay");
  optimizers_.back().persist(archive / "optimizer");
  if (target_policy_) target_policy_->approximator().persist(archive / "target_policy");
  if (anchor_) anchor_->approximator().persist(archive / "anchor");
  for (std::size_t index = 0; index < critics_.size(); ++index) {
    const Archive critic = archive / ("critic" + std::to_string(index));
    critics_[index].persist(critic);
    optimizers_[index].persist(critic / "optimizer");
    if (plan_.tau) target_critics_[index].persist(critic / "target");
  }
  std::uint8_t random_warmup = warmup_policy_ ? 1 : 0;
  archive.value("random_warmup", random_warmup);
  if (archive.is_reading()) warmup_policy_.reset();
  if (archive.is_reading() && random_warmup != 0)
    warmup_policy_ = random_policy(policy().spaces(), policy().options().squash);
  archive.value("updates", updates_);
  archive.value("owed", owed_);
  archive.value("latest.value", latest_.value);
  archive.value("latest.squared_error", latest_.squared_error);
  archive.value("latest.extra", latest_.extra);
}

}  // namespace policysearch
