#include <cmath>

#include "policysearch/env/c_system.hpp"
#include "policysearch/io/files.hpp"
#include "policysearch/learner/search_learner.hpp"
#include "support.hpp"

namespace policysearch {
namespace {

namespace fs = std::filesystem;

// An integrator whose context is added to its reward.
Problem integrator(double& bonus) {
  static constexpr double kLow = -1, kHigh = 1;
  PolicysearchSystem system{};
  system.version = POLICYSEARCH_SYSTEM_VERSION;
  system.state_size = system.action_size = system.noise_size = 1;
  system.action_low = &kLow;
  system.action_high = &kHigh;
  system.max_steps = 10;
  system.context = &bonus;
  system.reset = [](void*, double* state, const double*, const double* noise) -> int {
    *state = *noise;
    return POLICYSEARCH_DONE;
  };
  system.step = [](void* context, double* state, const double* action, const double*, const double*,
                   double* reward) -> int {
    *state += *action;
    *reward = *static_cast<double*>(context) - *state * *state;
    return POLICYSEARCH_DONE;
  };
  return SystemDefinition(system).task().problem();
}

TEST(Embedding, ResumesFromAFileAndStillNoticesNaN) {
  double bonus = 0;
  const auto learner = make_learner("ppo", {integrator(bonus), {{"rollout_steps", Index{7}}}});
  learner->iterate();
  save_state(scratch_file(), learner->state());
  const auto resumed = load_learner(load_state(scratch_file()), integrator(bonus));
  learner->iterate();
  resumed->iterate();
  EXPECT_EQ(checksum_of(resumed->state()), checksum_of(learner->state()));
  bonus = NAN;
  EXPECT_THROW(learner->iterate(), NumericalError);
  fs::remove_all(scratch_file().parent_path());
}

TEST(Embedding, GivesTheDriverThatIsAskedFor) {
  EXPECT_EQ(make_learner<SearchLearner>("cmaes", {.problem = {}, .search = {{0, 0}, {}, {}, {}}})
                ->ask()
                .columns,
            2);
  EXPECT_THROW(make_learner<SearchLearner>("ppo", {native_task("Pendulum-v1").problem()}),
               std::invalid_argument);
}

}  // namespace
}  // namespace policysearch
