#include "policysearch/experience/lane_trials.hpp"

#include <atomic>
#include <numeric>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/simd.hpp"

namespace policysearch {
namespace {

using namespace simd;

// What the threads share.
struct Job {
  const LaneSystem& system;
  const Trials& trials;
  TrialResults& results;
  std::uint64_t seed;
  Index limit;  // of an episode's steps
  bool limit_is_cap;
  Table<float> starts;  // for each scenario, its first state and observation
  alignas(kPacketBytes) std::atomic<Index> next_trial = 0;
};

Table<float> first_states(const LaneSystem& system, std::uint64_t seed, const Trials& trials) {
  const Index states = system.state_size();
  const ScratchBlock block(states + trials.policy.spaces().observation.size());
  const std::array<std::uint64_t, kTile> positions{};
  Table<float> starts(trials.episodes, block.rows);
  for (Index tile = 0; tile * kTile < trials.episodes; ++tile) {
    const Range rows = Range{0, trials.episodes}.piece(tile, kTile);
    system.start(
        {seed, trials.first_scenario + rows.begin, positions.data()}, rows.size(),
        {block.slice({0, states}), block.slice({states, block.rows}), {}, nullptr, nullptr});
    store_block(block, starts.slice(rows));
  }
  return starts;
}

// One thread's lanes.
class Runner {
 public:
  Runner(Job& job, Index lanes)
      : job_(job),
        policy_(job.trials.policy),
        chooses_(policy_.spaces().action.has_categories()),
        lanes_(lanes),
        observations_(policy_.spaces().observation.size()),
        pass_(policy_.approximator().function(), lanes),
        weights_(policy_.approximator().function(), lanes, job.trials.candidates.rows == 1),
        situation_(job.starts.columns()),
        actions_(policy_.spaces().action.size()),
        sums_(job.trials.measures_observations ? 2 * observations_ : 0),
        blocks_{situation_.slice({0, situation_.rows - observations_}),
                situation_.slice({situation_.rows - observations_, situation_.rows}), actions_,
                rewards_.data(), terminal_.data()} {
    std::ranges::fill(situation_.flat(), 0.0F);
    std::ranges::fill(sums_.flat(), 0.0F);
    trial_.fill(kNone);
    candidate_.fill(kNone);
  }

  // The first trials are this thread's by right, so that threads with small batches share evenly.
  void run(Range first_trials) {
    for (Index lane = 0; lane < first_trials.size(); ++lane) begin(lane, first_trials.begin + lane);
    for (take_stock(); lanes_ > 0;) {
      const bool any_terminal = step();
      if (++tick_ % 64 == 0) poll_interrupt();
      if (!any_terminal && tick_ < deadline_) continue;
      for (Index lane = 0; lane < lanes_; ++lane) {
        if (trial_[lane] != kNone && (terminal_[lane] != 0 || tick_ - begun_[lane] >= job_.limit))
          finish(lane);
      }
      take_stock();
    }
  }

 private:
  static constexpr Index kNone = -1;

  bool step() {
    const Approximator& approximator = policy_.approximator();
    const Index count = pass_.count = lanes_;
    if (policy_.has_clock()) {
      for (Index lane = 0; lane < count; ++lane)
        pass_.inputs[0][lane] = static_cast<float>(steps_[lane]);
    } else {
      approximator.normalizer().apply_in_lanes(blocks_.observations, count, pass_.inputs);
    }
    weights_.forward(0, pass_);
    // A Gaussian's first outputs are its mode already.
    if (chooses_) policy_.distribution().mode(policy_.head(pass_), actions_);
    policy_.action_map().to_valid_in_lanes(chooses_ ? Block(actions_) : pass_.outputs, count,
                                           actions_);

    for (Index lane = 0; lane < count; ++lane) ++steps_[lane];
    const bool any_terminal =
        job_.system.step({job_.seed, 0, steps_.data(), scenarios_.data()}, count, blocks_);
    for (Index lane = 0; lane < count; ++lane) totals_[lane] += rewards_[lane];
    if (const double gamma = job_.trials.gamma; gamma < 1) {
      for (Index lane = 0; lane < count; ++lane) {
        discounted_[lane] += discounts_[lane] * rewards_[lane];
        discounts_[lane] = discounts_[lane] > 1e-100 ? discounts_[lane] * gamma : 0;
      }
    }
    if (sums_.rows > 0) measure_observations();
    return any_terminal;
  }

  // From the first scenario's start, so that a large offset costs no precision.
  void measure_observations() {
    const float* origin = job_.starts[0] + blocks_.states.rows;
    for (Index i = 0; i < observations_; ++i) {
      for (Index lane = 0; lane < lanes_; lane += kLanes) {
        const Floats gap = load(blocks_.observations[i] + lane) - origin[i];
        store(sums_[i] + lane, load(sums_[i] + lane) + gap);
        store(sums_[observations_ + i] + lane,
              fma(gap, gap, load(sums_[observations_ + i] + lane)));
      }
    }
  }

  void begin(Index lane, Index trial) {
    const Trials& trials = job_.trials;
    const Index candidate = trial / trials.episodes;
    const Index episode = trial % trials.episodes;
    if (std::exchange(candidate_[lane], candidate) != candidate)
      weights_.set(lane, trials.candidates[candidate]);
    for (Index row = 0; row < situation_.rows; ++row)
      situation_[row][lane] = job_.starts[episode][row];
    for (Index row = 0; row < sums_.rows; ++row) sums_[row][lane] = 0;
    trial_[lane] = trial;
    scenarios_[lane] = low_word(trials.first_scenario + episode);
    begun_[lane] = tick_;
    steps_[lane] = 0;
    totals_[lane] = discounted_[lane] = 0;
    discounts_[lane] = 1;
  }

  void finish(Index lane) {
    const Index trial = std::exchange(trial_[lane], kNone);
    job_.results.episodes[trial] = {
        totals_[lane], job_.trials.gamma < 1 ? discounted_[lane] : totals_[lane],
        tick_ - begun_[lane], job_.limit_is_cap && terminal_[lane] == 0};
    for (Index i = 0; i < sums_.rows / 2; ++i) {
      const double sum = sums_[i][lane], mean = sum / static_cast<double>(tick_ - begun_[lane]);
      double* observed = job_.results.observed[trial];
      observed[i] = job_.starts[0][blocks_.states.rows + i] + mean;
      observed[observations_ + i] = std::max(sums_[observations_ + i][lane] - sum * mean, 0.0);
    }
    // Trials are claimed several at a time, since the counter is shared between cores.
    if (claimed_.size() <= 0 &&
        job_.next_trial.load(std::memory_order_relaxed) < job_.trials.size()) {
      claimed_.begin = job_.next_trial.fetch_add(kLanes, std::memory_order_relaxed);
      claimed_.end = std::min(claimed_.begin + kLanes, job_.trials.size());
    }
    if (claimed_.size() > 0) return begin(lane, claimed_.begin++);
    // A lane with nothing to do goes round again, unwatched, from where it cannot end at once.
    for (Index row = 0; row < situation_.rows; ++row) situation_[row][lane] = job_.starts[0][row];
  }

  // Drops the packets that have run out of trials, and finds when the next time limit is due.
  void take_stock() {
    Index used = 0;
    deadline_ = std::numeric_limits<Index>::max();
    for (Index lane = 0; lane < lanes_; ++lane) {
      if (trial_[lane] == kNone) continue;
      used = lane + 1;
      deadline_ = std::min(deadline_, begun_[lane] + job_.limit);
    }
    lanes_ = round_up(used, kLanes);
  }

  template <class T>
  using PerLane = std::array<T, kTile>;

  Job& job_;
  const Policy& policy_;
  bool chooses_;
  Index lanes_;
  Index observations_;
  Pass pass_;
  LaneParameters weights_;
  ScratchBlock situation_;  // states, then observations
  ScratchBlock actions_;
  ScratchBlock sums_;
  alignas(kPacketBytes) TileRow rewards_{};
  TileRow terminal_{};
  PerLane<double> totals_{};
  PerLane<double> discounted_{};
  PerLane<double> discounts_{};
  PerLane<std::uint64_t> steps_{};
  PerLane<std::uint32_t> scenarios_{};
  PerLane<Index> begun_{};
  PerLane<Index> trial_{};
  PerLane<Index> candidate_{};
  LaneSystem::Blocks blocks_;
  Range claimed_;
  Index tick_ = 0;
  Index deadline_ = 0;
};

}  // namespace

void run_in_lanes(const LaneSystem& system, Index time_limit, std::uint64_t seed,
                  const Trials& trials, TrialResults& results, ThreadPool& pool) {
  const Index own_limit = time_limit > 0 ? time_limit : std::numeric_limits<std::int32_t>::max();
  const Index limit =
      std::min(own_limit, trials.max_steps.value_or(std::max(kEpisodeCap, time_limit)));
  Job job{system,
          trials,
          results,
          seed,
          limit,
          !trials.max_steps && time_limit == 0,
          first_states(system, seed, trials)};

  // More packets hide more latency, but each has weights of its own to keep in the cache.
  constexpr Index kCachedFloats = 8192;
  const Index packets = ceil_div(trials.size(), kLanes);
  const Index cached = trials.candidates.rows == 1
                           ? kTile
                           : kCachedFloats / (trials.policy.approximator().size() * kLanes);
  const Index lanes =
      kLanes *
      std::clamp<Index>(std::min(cached, ceil_div(packets, pool.threads())), 1, kTile / kLanes);
  const Index runners = std::min<Index>(pool.threads(), ceil_div(trials.size(), lanes));
  job.next_trial = runners * lanes;
  pool.run(runners, [&](Index runner) {
    Runner(job, lanes).run(Range{0, trials.size()}.piece(runner, lanes));
  });
}

}  // namespace policysearch
