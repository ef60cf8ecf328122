#include "policysearch/env/environment.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/base/random.hpp"

namespace policysearch {
namespace {

Index padded_count(const Spaces& spaces, Index count) {
  if (count < 1) fail("num_envs must be at least 1, but is ", count, ".");
  const auto row = static_cast<double>(2 * spaces.observation.size() + spaces.action.size() + 8);
  require_memory(static_cast<double>(count) * row * sizeof(double), "This many environments",
                 "Lower num_envs.");
  return round_up(count, kMaxLanes);
}

class Borrowed final : public Environment {
 public:
  explicit Borrowed(Environment& lender)
      : Environment(lender.spaces(), lender.size(), lender.max_steps()), lender_(lender) {}

  void reset(const Start& start) override {
    lender_.reset(start);
    data() = lender_.data();
  }

  void step(Range environments) override {
    StepData& ours = data();
    StepData& theirs = lender_.data();
    std::ranges::copy(ours.actions.slice(environments).flat(), theirs.actions[environments.begin]);
    lender_.step(environments);
    for (const auto table : {&StepData::next_observations, &StepData::observations})
      std::ranges::copy((theirs.*table).slice(environments).flat(),
                        (ours.*table)[environments.begin]);
    for (Index index = environments.begin; index < environments.end; ++index) {
      ours.rewards[index] = theirs.rewards[index];
      ours.outcomes[index] = theirs.outcomes[index];
    }
  }

  bool divisible() const override { return lender_.divisible(); }
  bool costly() const override { return lender_.costly(); }

 private:
  Environment& lender_;
};

}  // namespace

StepData::StepData(const Spaces& spaces, Index count)
    : actions(padded_count(spaces, count), spaces.action.size()),
      next_observations(actions.rows(), spaces.observation.size()),
      rewards(actions.rows()),
      outcomes(actions.rows()),
      observations(actions.rows(), spaces.observation.size()) {}

Environment::Environment(Spaces spaces, Index size, Index max_steps)
    : spaces_(std::move(spaces)), size_(size), max_steps_(max_steps), data_(spaces_, size) {}

void SerialEnvironment::reset(const Start& start) {
  restarts_ = start.restart != Restart::kNever;
  idle_.assign(size(), true);
  for (Index index = 0; index < start.count; ++index) {
    reset_one(index,
              scenario_seed(start.seed, start.first_scenario + (start.same_scenario ? 0 : index)),
              data().observations[index]);
    idle_[index] = false;
  }
}

void SerialEnvironment::step(Range environments) {
  StepData& step = data();
  for (Index index = environments.begin; index < environments.end; ++index) {
    step.outcomes[index] = kIdle;
    if (idle_[index]) continue;
    const Result result = step_one(index, step.actions[index], step.next_observations[index]);
    step.rewards[index] = result.reward;
    step.outcomes[index] = outcome_of(result.terminated, result.truncated);
    if (step.outcomes[index] == kRunning) {
      std::copy_n(step.next_observations[index], step.observations.columns(),
                  step.observations[index]);
    } else if (restarts_) {
      reset_one(index, std::nullopt, step.observations[index]);
    } else {
      idle_[index] = true;
    }
  }
}

std::uint32_t scenario_seed(std::uint64_t seed, Index scenario) {
  // The spare bit lets a vector environment add its indices.
  return low_word(derive_seed(seed, Purpose::kReset, scenario)) >> 2U;
}

Problem Problem::of(Environment& environment) {
  const auto borrow = [&](Index /*count*/) { return std::make_unique<Borrowed>(environment); };
  return {environment.spaces(), borrow, environment.size(), environment.max_steps()};
}

Index Problem::count(std::optional<Index> wanted, Index otherwise) const {
  if (fixed_count && wanted && *wanted != *fixed_count) {
    fail<OptionError>("num_envs is ", *wanted, ", but the environment that was given holds ",
                      *fixed_count, ". Leave num_envs out, or give an id or a function that makes ",
                      "an environment.");
  }
  return fixed_count.value_or(wanted.value_or(make ? otherwise : 1));
}

}  // namespace policysearch
