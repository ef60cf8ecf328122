// A batch of copies of one task. Actions go in, and results come out, through tables that it owns.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "policysearch/base/space.hpp"
#include "policysearch/env/lane_system.hpp"

namespace policysearch {

// How a step went. An idle step did not happen: its environment had finished or was being reset.
enum Outcome : std::uint8_t { kRunning = 0, kTerminated = 1, kTruncated = 2, kIdle = 4 };

inline constexpr auto outcome_of = [](bool terminated, bool truncated) -> std::uint8_t {
  return (terminated ? kTerminated : 0) | (truncated ? kTruncated : 0);
};

// The latest step of each environment, one to a row. There are whole packets of rows.
struct StepData {
  StepData(const Spaces& spaces, Index count);

  Table<double> actions;
  Table<double> next_observations;  // where the step led, even if the episode ended there
  Buffer<double> rewards;
  Buffer<std::uint8_t> outcomes;
  Table<double> observations;  // what the next action answers: a new episode's first, after an end
};

// When an environment begins its next episode.
enum class Restart : std::uint8_t {
  kNever,     // it stays idle
  kSameStep,  // in the step that ends this one
  kNextStep,  // in an idle step after that, as Gymnasium's vector environments do by default
};

// Environment i takes its random numbers from scenario `first_scenario + i` of `seed`.
struct Start {
  std::uint64_t seed;
  Index first_scenario;
  Index count;  // the environments after these stay idle
  Restart restart;
  bool same_scenario =
      false;  // all take the first. An environment that cannot do so may ignore it.
};

class Environment {
 public:
  // `max_steps` is the environment's own time limit, or 0 if it has none or none is known.
  Environment(Spaces spaces, Index size, Index max_steps);
  virtual ~Environment() = default;

  const Spaces& spaces() const { return spaces_; }
  Index size() const { return size_; }
  Index max_steps() const { return max_steps_; }
  StepData& data() { return data_; }

  // Begins new episodes, and fills `observations`.
  virtual void reset(const Start& start) = 0;
  // Applies `actions` and fills the other tables. `environments` is all of them, unless divisible.
  virtual void step(Range environments) = 0;

  // Whether threads may step ranges that begin at multiples of kMaxLanes at the same time.
  virtual bool divisible() const { return false; }
  // Whether, besides, they may step single environments, and a step takes long enough for that.
  virtual bool costly() const { return false; }

  // Environments that expose their state name it, and resume exactly. Others start new episodes.
  virtual std::string state_format() const { return ""; }
  virtual void persist(const Archive& /*archive*/) {}

  // The physical state, for those whose Problem has Physics.
  virtual Index state_size() const { return 0; }
  virtual void read_state(Index /*index*/, double* /*state*/) const {}

 private:
  Spaces spaces_;
  Index size_;
  Index max_steps_;
  StepData data_;
};

// For environments that are stepped one at a time. It does the restarting, in the same step.
class SerialEnvironment : public Environment {
 public:
  using Environment::Environment;

  void reset(const Start& start) override;
  void step(Range environments) override;

 protected:
  struct Result {
    double reward;
    bool terminated;
    bool truncated;
  };

  // Without a seed, the environment goes on with the random numbers that it has.
  virtual void reset_one(Index index, std::optional<std::uint32_t> seed, double* observation) = 0;
  virtual Result step_one(Index index, const double* action, double* observation) = 0;

 private:
  bool restarts_ = false;
  std::vector<bool> idle_;
};

// A seed for a simulator that has its own generator. It fits a signed 32-bit integer.
std::uint32_t scenario_seed(std::uint64_t seed, Index scenario);

class Cost;
class Dynamics;
class Physics;
struct Reward;
struct Trials;
struct TrialResults;

// A task, before it is known how many copies of it are wanted.
struct Problem {
  Spaces spaces;
  std::function<std::unique_ptr<Environment>(Index count)> make =
      {};                                        // empty if the caller owns the loop
  std::optional<Index> fixed_count = {};         // for environments that exist already
  Index max_steps = 0;                           // its time limit, if that is known
  std::shared_ptr<const LaneSystem> lanes = {};  // the same task, if it can run in SIMD lanes
  std::shared_ptr<const Physics> physics = {};
  bool native = false;  // a copy costs next to nothing
  // The user's own, for the methods that plan.
  std::shared_ptr<const Dynamics> dynamics = {};
  std::shared_ptr<const Cost> cost = {};
  std::shared_ptr<const Reward> reward = {};
  // Does a Population's work elsewhere, given that one's count and seed.
  std::function<void(Index count, std::uint64_t seed, const Trials&, TrialResults&)> score = {};

  // For an environment that exists, and outlives whatever is made from this.
  static Problem of(Environment& environment);
  // How many environments to use, given what was asked for, if anything.
  Index count(std::optional<Index> wanted, Index otherwise) const;
};

}  // namespace policysearch
