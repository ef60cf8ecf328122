#include "policysearch/experience/collector.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/statistics.hpp"
#include "policysearch/function/tile.hpp"

namespace policysearch {
namespace {

// Whole tiles where there are enough environments, but at least two slices if they fill two
// packets.
Index slice_size(const Environment& environment) {
  if (!environment.divisible() || environment.costly()) return environment.size();
  return std::min(kTile, round_up(ceil_div(environment.size(), 2), kMaxLanes));
}

}  // namespace

Collector::Collector(std::unique_ptr<Environment> environment, std::uint64_t seed)
    : environment_(std::move(environment)),
      seed_(seed),
      log_(environment_->size()),
      slice_size_(slice_size(*environment_)),
      ticks_(ceil_div(environment_->size(), slice_size_)) {}

void Collector::run_steps(Actor& actor, Index steps, ThreadPool& pool) {
  if (in_step_ == 0 || restart_ != Restart::kSameStep) {
    reset(actor, fresh_start(environment_->size(), Restart::kSameStep));
  }
  std::ranges::fill(ticks_, end_tick_);
  end_tick_ += steps;
  finish(actor, pool);
}

void Collector::run_episodes(Actor& actor, Index count, std::optional<Index> max_steps,
                             ThreadPool& pool) {
  run_to_the_end(actor, fresh_start(count, Restart::kNever), max_steps, pool);
}

void Collector::run_scenario(Actor& actor, Index count, Index scenario,
                             std::optional<Index> max_steps, ThreadPool& pool) {
  run_to_the_end(actor, {seed_, scenario, count, Restart::kNever, true}, max_steps, pool);
}

void Collector::run_to_the_end(Actor& actor, const Start& start, std::optional<Index> max_steps,
                               ThreadPool& pool) {
  reset(actor, start);
  cut_is_cap_ = max_steps ? 0 : 1;
  std::ranges::fill(ticks_, end_tick_);
  end_tick_ += max_steps.value_or(std::max(kEpisodeCap, environment_->max_steps()));
  finish(actor, pool);
}

void Collector::finish(Actor& actor, ThreadPool& pool) {
  if (in_step_ == 0) return abandon_episodes(actor);
  if (std::ranges::min(ticks_) == end_tick_) return;
  pool.run(std::ssize(ticks_), [&](Index slice) { advance(actor, slice, pool); });
}

void Collector::abandon_episodes(Actor& actor) {
  actor.abandon_episodes();
  log_.abandon_episodes();
  std::ranges::fill(ticks_, end_tick_);
}

Start Collector::fresh_start(Index count, Restart restart) {
  return {seed_, std::exchange(scenarios_, scenarios_ + count), count, restart};
}

void Collector::reset(Actor& actor, const Start& start) {
  in_step_ = 0;
  abandon_episodes(actor);
  active_ = start.count;
  restart_ = start.restart;
  environment_->reset(start);
  check({0, start.count}, true);
  in_step_ = 1;
}

void Collector::advance(Actor& actor, Index slice, ThreadPool& pool) {
  // An environment that cannot be divided may be slow, and must be stepped whole.
  const bool native = environment_->divisible();
  const Range environments =
      Range{0, native ? active_ : environment_->size()}.piece(slice, slice_size_);
  const Index patience = environment_->costly() ? 1 : (native ? 16 : 4);
  Index tick = ticks_[slice];  // a copy, since the neighbours belong to other threads
  try {
    for (Index taken = 1; tick < end_tick_ && environments.size() > 0; ++taken) {
      const bool running = step(actor, environments, tick, pool);
      tick = running ? tick + 1 : end_tick_;
      if (taken % patience == 0) poll_interrupt();
    }
  } catch (...) {
    ticks_[slice] = tick;
    throw;
  }
  ticks_[slice] = end_tick_;
}

// Returns whether any of these environments goes on.
bool Collector::step(Actor& actor, Range environments, Index tick, ThreadPool& pool) try {
  StepData& data = environment_->data();
  actor.act(environments, data);
  if (environment_->costly()) {  // then there is one slice
    const InterruptCheck whole_or_not_at_all(nullptr);
    pool.run_pieces(environments.size(), 1, [&](Range one) { environment_->step(one); });
  } else {
    environment_->step(environments);
  }
  check(environments, false);
  bool running = restart_ != Restart::kNever;
  if (!running) {
    for (std::uint8_t& outcome : slice(std::span(data.outcomes), environments)) {
      if (outcome == kRunning && tick + 1 == end_tick_) {
        outcome = kTruncated;
        capped_ += cut_is_cap_;
      }
      running = running || outcome == kRunning;
    }
  }
  actor.observe(environments, data);
  log_.record(environments, data, tick);
  return running;
} catch (...) {
  in_step_ = 0;
  throw;
}

void Collector::check(Range environments, bool after_reset) {
  StepData& data = environment_->data();
  const Space& space = environment_->spaces().observation;
  const auto sound = [&](const Table<double>& table, Range rows) {
    return space.first_invalid(table.slice(rows)) < 0;
  };
  if (sound(data.observations, environments) &&
      (after_reset || (sound(data.next_observations, environments) &&
                       all_finite(slice(std::span<const double>(data.rewards), environments))))) {
    return;
  }
  for (Index index = environments.begin; index < environments.end; ++index) {
    const bool stepped = !after_reset && data.outcomes[index] != kIdle;
    if (!stepped && !after_reset && restart_ == Restart::kNever) continue;
    const EpisodeLog::Episode& episode = log_.latest(index);
    const Index step = 1 + (episode.outcome == kRunning ? episode.length : 0);
    const auto report = [&](const std::string& complaint, const std::string& when) {
      fail<NumericalError>("The ", complaint, " in environment ", index, ", ", when,
                           ". Nothing was learned from it. Check the environment's arithmetic.");
    };
    const auto complaint = [&](const Table<double>& table) {
      const Rows<const double> row = table.slice({index, index + 1});
      return space.complaint("observation", row, space.first_invalid(row));
    };
    const std::string when = message("at step ", step, " of its episode");
    if (stepped && !sound(data.next_observations, {index, index + 1})) {
      report(complaint(data.next_observations), when);
    }
    if (const double reward = data.rewards[index]; stepped && !std::isfinite(reward)) {
      report(std::isnan(reward) ? "reward is NaN" : "reward is infinite", when);
    }
    if (!sound(data.observations, {index, index + 1})) {
      report(complaint(data.observations), "at step 0 of its episode, from reset");
    }
  }
}

void Collector::act(Actor& actor, Index count) {
  if (in_step_.exchange(1) == 0) abandon_episodes(actor);
  actor.act({0, count}, environment_->data());
}

void Collector::observe(Actor& actor, Index count) {
  actor.observe({0, count}, environment_->data());
  log_.record({0, count}, environment_->data(), end_tick_++);
}

void Collector::persist(const Archive& archive) {
  log_.persist(archive / "episodes");
  archive.value("end_tick", end_tick_);
  archive.value("scenarios", scenarios_);
  std::string format = in_step_ != 0 ? environment_->state_format() : "";
  archive.text("state_format", format);
  const bool resumable = !format.empty() && format == environment_->state_format();
  if (archive.is_reading()) in_step_ = resumable ? 1 : 0;
  if (!resumable) return;
  archive.fixed("ticks", ticks_);
  archive.value("active", active_);
  archive.require(0 <= active_ && active_ <= environment_->size(), "active");
  archive.value("restart", restart_);
  archive.value("cut_is_cap", cut_is_cap_);
  environment_->persist(archive / "environment");
}

}  // namespace policysearch
