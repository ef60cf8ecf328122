#include "policysearch/env/c_system.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/base/small_matrix.hpp"

namespace policysearch {
namespace {

// The memory holds the parameters, and planning takes the middle of their ranges.
Simulator::Traits traits_of(const SystemDefinition& system) {
  std::vector<double> middles;
  for (const auto& [name, low, high] : system.parameters) {
    if (!std::isfinite(high - low) || low > high) {
      fail("The parameter '", name, "' has the range (", low, ", ", high,
           "). Give a finite number, or (low, high).");
    }
    middles.push_back(low + (high - low) / 2);
  }
  if (system.observe == nullptr && system.spaces.observation.size() != system.state_size) {
    fail("The observation has ", system.spaces.observation.size(), " numbers and the state ",
         system.state_size, ". Give an observe function, or make them agree.");
  }
  return {.name = "the system",
          .spaces = system.spaces,
          .states = system.state_size,
          .max_steps = system.max_steps,
          .reset_noise = system.noise_size + std::ssize(middles),
          .step_noise = system.noise_size,
          .memory = middles,
          .angles = system.angles};
}

class CSystem final : public Simulator {
 public:
  explicit CSystem(const SystemDefinition& system)
      : Simulator(traits_of(system)), system_(system) {}

  void reset(double* row, const double* noise) const override {
    double* parameters = row + system_.state_size;
    for (Index i = 0; const auto& [name, low, high] : system_.parameters) {
      parameters[i] = uniform_from(noise[system_.noise_size + i], low, high);
      ++i;
    }
    if (system_.reset(system_.context, row, parameters, noise) == POLICYSEARCH_DONE) return;
    report_failure(system_.on_failure, "reset",
                   {std::vector(system_.state_size, 0.0), parameters_in(row), all_of(noise)});
  }

  Result step(double* row, const Inputs& inputs, double* observation) const override {
    const ScratchRows before(1, system_.state_size);
    copy_row(row, system_.state_size, before.data);
    double reward = NAN;
    const int status = system_.step(system_.context, row, inputs.action, row + system_.state_size,
                                    inputs.noise, &reward);
    if (status != POLICYSEARCH_DONE && status != POLICYSEARCH_TERMINATED) {
      const std::span action(inputs.action, system_.spaces.action.size());
      report_failure(system_.on_failure, "step",
                     {before.flat(), action, parameters_in(row), all_of(inputs.noise)});
    }
    if (observation != nullptr) observe(row, observation);
    return {reward, status == POLICYSEARCH_TERMINATED};
  }

  void observe(const double* row, double* observation) const override {
    if (system_.observe == nullptr) return copy_row(row, system_.state_size, observation);
    const std::span seen(observation, system_.spaces.observation.size());
    std::ranges::fill(seen, 0);
    if (system_.observe(system_.context, row, row + system_.state_size, observation) ==
        POLICYSEARCH_DONE) {
      return;
    }
    report_failure(system_.on_failure, "observe",
                   {std::span(row, system_.state_size), parameters_in(row), seen});
  }

 private:
  std::span<const double> parameters_in(const double* row) const {
    return {row + system_.state_size, system_.parameters.size()};
  }
  std::span<const double> all_of(const double* noise) const {
    return {noise, static_cast<std::size_t>(system_.noise_size)};
  }

  SystemDefinition system_;
};

template <class T>
std::span<const T> member(const char* name, const T* values, int count, int least) {
  if (count < least || count > 1'000'000 || (count > 0 && values == nullptr)) {
    fail("The system's ", name, " must point to ", least, " to 1000000 values, but ",
         values == nullptr ? "is NULL" : "is set", " with a count of ", count, ".");
  }
  return {values, static_cast<std::size_t>(count)};
}

}  // namespace

void report_failure(const FailureHook& hook, const std::string& function,
                    const std::vector<std::span<const double>>& arguments) {
  std::vector<std::vector<double>> copies;
  copies.reserve(arguments.size());
  for (const auto values : arguments) copies.emplace_back(values.begin(), values.end());
  if (hook) hook(function, copies);
  const auto shown = arguments[0].first(std::min<std::size_t>(arguments[0].size(), 32));
  fail<std::runtime_error>("The system's ", function, " function failed at the state [",
                           join(shown), "]. Nothing was learned from it. In C, it must return ",
                           "POLICYSEARCH_DONE when all is well.");
}

SystemDefinition::SystemDefinition(const PolicysearchSystem& system) {
  if (system.version != POLICYSEARCH_SYSTEM_VERSION) {
    fail("The system has version ", system.version, " of the C interface, but this policysearch ",
         "has version ", POLICYSEARCH_SYSTEM_VERSION, ". Compile it with this release's system.h, ",
         "and set its version to POLICYSEARCH_SYSTEM_VERSION.");
  }
  if (system.reset == nullptr || system.step == nullptr)
    fail("The system's reset or step is NULL. Give it both functions.");
  reset = system.reset;
  step = system.step;
  observe = system.observe;
  context = system.context;
  state_size = system.state_size;
  noise_size = system.noise_size;
  max_steps = system.max_steps;

  const int seen = observe != nullptr ? system.observation_size : system.state_size;
  if (seen < 1 || seen > 1'000'000) {
    fail(observe != nullptr ? "observation_size" : "state_size", " must be from 1 to 1000000, ",
         "but is ", seen, ".");
  }
  spaces.observation = Space::box(std::vector(seen, -HUGE_VAL), std::vector(seen, HUGE_VAL));
  const auto low = member("action_low", system.action_low, system.action_size, 1);
  const auto high = member("action_high", system.action_high, system.action_size, 1);
  spaces.action = Space::box({low.begin(), low.end()}, {high.begin(), high.end()});
  if (system.discrete_actions != 0) std::ranges::fill(spaces.action.kinds, Space::kCategory);
  for (const auto& given : member("parameters", system.parameters, system.parameter_count, 0)) {
    if (given.name == nullptr) fail("The name of parameter ", parameters.size(), " is NULL.");
    parameters.push_back({given.name, given.low, given.high});
  }
  for (const int angle : member("angles", system.angles, system.angle_count, 0))
    angles.push_back(angle);
}

NativeTask SystemDefinition::task() const {
  return simulated_task(std::make_shared<CSystem>(*this));
}

}  // namespace policysearch
