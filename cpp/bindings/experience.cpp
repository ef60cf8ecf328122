// Evaluation and collection with a fixed policy.
#include "bindings/python.hpp"
#include "bindings/turn.hpp"
#include "policysearch/experience/evaluation.hpp"

namespace policysearch::bindings {
namespace {

py::tuple evaluate_policy(const Policy& policy, const Problem& problem, Index episodes,
                          std::uint64_t seed, bool deterministic, std::optional<Index> max_steps,
                          int threads) {
  std::optional<ThreadPool> own_pool;
  ThreadPool& pool = threads == 0 ? shared_pool() : own_pool.emplace(threads);
  Evaluation result;
  without_gil([&] {
    result = evaluate(policy, problem, {episodes, seed, deterministic, max_steps}, pool);
  });
  Array<double> returns(episodes);
  Array<Index> lengths(episodes);
  Array<bool> terminated(episodes);
  for (Index index = 0; const EpisodeLog::Episode& episode : result.episodes) {
    returns.mutable_data()[index] = episode.total_reward;
    lengths.mutable_data()[index] = episode.length;
    terminated.mutable_data()[index++] = (episode.outcome & kTerminated) != 0;
  }
  return py::make_tuple(returns, lengths, terminated, result.capped);
}

class SharedSampler {
 public:
  SharedSampler(const Problem& problem, std::optional<Index> count, std::uint64_t seed, int threads)
      : sampler_(problem, problem.count(count, 16), seed), pool_(threads) {}

  Index size() { return sampler_.collector().environment().size(); }

  py::tuple collect(const Policy& policy, Index steps, bool lost_track) {
    const Turns::Turn turn(turns_);
    if (lost_track) sampler_.collector().lose_track();
    Transitions batch(policy.spaces());
    without_gil([&] { batch = sampler_.collect(policy, steps, pool_); });
    Array<double> actions({batch.size(), batch.actions.columns()});
    policy.action_map().to_unclipped(
        batch.actions.view(), {actions.mutable_data(), batch.size(), batch.actions.columns()});
    Array<double> log_probs(batch.size());
    double* densities = log_probs.mutable_data();
    for (Index row = 0; row < batch.size(); ++row)
      densities[row] = *batch.log_probs[row] - policy.action_map().log_volume(batch.actions[row]);
    const auto array = [](const auto& table) {
      return to_array(table.flat(), {table.rows(), table.columns()});
    };
    return py::make_tuple(array(batch.observations), actions, log_probs, array(batch.rewards),
                          array(batch.next_observations), array(batch.outcomes));
  }

 private:
  Sampler sampler_;
  ThreadPool pool_;
  Turns turns_;
};

}  // namespace

void bind_experience(py::module_& module) {
  module.attr("EPISODE_CAP") = kEpisodeCap;
  module.attr("TERMINATED") = static_cast<int>(kTerminated);
  module.attr("TRUNCATED") = static_cast<int>(kTruncated);
  module.attr("IDLE") = static_cast<int>(kIdle);
  module.def("evaluate", &evaluate_policy);
  py::class_<SharedSampler>(module, "Sampler")
      .def(py::init<const Problem&, std::optional<Index>, std::uint64_t, int>())
      .def_property_readonly("size", &SharedSampler::size)
      .def("collect", &SharedSampler::collect);
}

}  // namespace policysearch::bindings
