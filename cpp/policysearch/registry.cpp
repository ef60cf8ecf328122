#include "policysearch/registry.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/episodic/rules.hpp"
#include "policysearch/gradient/rules.hpp"
#include "policysearch/guided/rules.hpp"
#include "policysearch/model_based/rules.hpp"
#include "policysearch/tabular/rules.hpp"

namespace policysearch {

// An explicit table, because static archives drop objects that would register themselves.
const std::vector<Algorithm>& algorithms() {
  static const std::vector<Algorithm> table{
      reinforce(),
      actor_critic(),
      replay_actor_critic(),
      a2c(),
      ppo(),
      npg(),
      enac(),
      trpo(),
      copdac(),
      ddpg(),
      td3(),
      sac(),
      monte_carlo_control(),
      sarsa(),
      q_learning(),
      finite_differences(),
      pgpe(),
      nes(),
      ars(),
      rwr(),
      step_rwr(),
      power(),
      vips(),
      reps(),
      more(),
      cmaes(),
      nelder_mead(),
      simulated_annealing(),
      gps(),
      mdgps(),
      model_based(),
      pilco(),
  };
  return table;
}

const Algorithm& find_algorithm(const std::string& name) {
  std::vector<std::string> names;
  for (const Algorithm& algorithm : algorithms()) {
    names.push_back(lower_case(algorithm.name));
    if (names.back() == lower_case(name)) return algorithm;
  }
  fail("There is no algorithm '", name, "'. The algorithms are ", join(names), ".");
}

std::unique_ptr<Learner> make_learner(const std::string& name, const Setup& setup) {
  const Algorithm& algorithm = find_algorithm(name);
  return algorithm.make(algorithm, setup);
}

std::unique_ptr<Learner> make_learner(const std::string& name, Environment& environment,
                                      const Options& options, std::uint64_t seed) {
  return make_learner(name, {Problem::of(environment), options, seed});
}

std::unique_ptr<Learner> load_learner(const State& state, Problem problem, int threads) {
  Description saved;
  saved.persist(Archive::reading(state));
  saved.spaces.require_match(problem.spaces, "the checkpoint");
  const Algorithm& algorithm = find_algorithm(saved.algorithm);
  auto learner = algorithm.make(
      algorithm, {std::move(problem), options_from(state, algorithm), saved.seed, threads,
                  saved.spaces.empty() ? std::nullopt : std::optional(policy_from(state)),
                  saved.search, true});
  learner->restore(state);
  return learner;
}

}  // namespace policysearch
