// Work in other processes: the steps of environments, and the trials of a search. Each travels as a
// row of doubles.
#include "bindings/python.hpp"
#include "policysearch/base/error.hpp"
#include "policysearch/experience/population.hpp"

namespace policysearch::bindings {
namespace {

// The reward, the outcome, where the step led, and what to act on next.
Index report_width(const Environment& environment) {
  return 2 + 2 * environment.spaces().observation.size();
}

class Stepper {
 public:
  Stepper(const Problem& problem, Index count) : environment_(problem.make(count)) {}

  py::array reset(std::uint64_t seed, Index first_scenario, Index count, std::uint8_t restart,
                  bool same_scenario) {
    environment_->reset(
        {seed, first_scenario, count, static_cast<Restart>(restart), same_scenario});
    const Rows<double> seen = environment_->data().observations.slice(all());
    return to_array<double>(seen.flat(), {seen.rows, seen.columns});
  }

  py::bytes step(const std::string& actions) {
    StepData& data = environment_->data();
    const std::span<double> given = data.actions.slice(all()).flat();
    std::memcpy(given.data(), actions.data(), std::min(actions.size(), given.size_bytes()));
    environment_->step(all());
    std::vector<double> reports;
    for (Index index = 0; index < all().end; ++index) {
      reports.insert(reports.end(), {data.rewards[index], 1.0 * data.outcomes[index]});
      for (const Table<double>* table : {&data.next_observations, &data.observations})
        reports.insert(reports.end(), (*table)[index], (*table)[index + 1]);
    }
    return {reinterpret_cast<const char*>(reports.data()), reports.size() * sizeof(double)};
  }

 private:
  Range all() const { return {0, environment_->size()}; }

  std::unique_ptr<Environment> environment_;
};

// Through Crew in _workers.py.
class RemoteEnvironment final : public Environment {
 public:
  RemoteEnvironment(const Spaces& spaces, Index count, Index max_steps, const py::object& hire)
      : Environment(spaces, count, max_steps) {
    const py::gil_scoped_acquire gil;
    crew_ = hold(hire(count));
  }

  void reset(const Start& start) override {
    const py::gil_scoped_acquire gil;
    const Array<double> seen =
        crew_->attr("reset")(start.seed, start.first_scenario, start.count,
                             static_cast<int>(start.restart), start.same_scenario);
    std::ranges::copy(rows_in(seen, data().observations.columns()).flat(), data().observations[0]);
  }

  void step(Range all) override {
    const py::gil_scoped_acquire gil;
    StepData& step = data();
    const Array<double> replies =
        crew_->attr("step")(columns_of(step.actions.slice(all), {0, step.actions.columns()}));
    const Rows<const double> reports = rows_in(replies, report_width(*this));
    const Index width = step.observations.columns();
    for (Index index = 0; index < size(); ++index) {
      step.rewards[index] = reports[index][0];
      step.outcomes[index] = static_cast<std::uint8_t>(reports[index][1]);
      copy_row(reports[index] + 2, width, step.next_observations[index]);
      copy_row(reports[index] + 2 + width, width, step.observations[index]);
    }
  }

 private:
  Rows<const double> rows_in(const Array<double>& array, Index columns) const {
    if (array.size() != size() * columns)
      fail("The function made environments with different spaces.");
    return {array.data(), size(), columns};
  }

  std::shared_ptr<py::object> crew_;
};

// A trial's row holds its Episode, and then what it observed.
constexpr Index kEpisodeWidth = 4;

py::array run_trials(Population& population, const Policy& policy, const Array<double>& candidates,
                     Index episodes, Index first_scenario, double gamma,
                     std::optional<Index> max_steps, bool measures) {
  const Trials trials{policy, rows_of(candidates), episodes, first_scenario,
                      gamma,  max_steps,           measures};
  TrialResults results;
  ThreadPool alone(1);
  without_gil([&] { population.evaluate(trials, results, alone); });
  const Index observed = measures ? results.observed.columns() : 0;
  Table<double> rows(trials.size(), kEpisodeWidth + observed);
  for (Index trial = 0; trial < trials.size(); ++trial) {
    const auto [total, discounted, length, capped] = results.episodes[trial];
    const std::array episode{total, discounted, static_cast<double>(length), capped ? 1.0 : 0.0};
    double* rest = std::ranges::copy(episode, rows[trial]).out;
    if (measures) std::copy_n(results.observed[trial], observed, rest);
  }
  return columns_of(rows.view(), {0, rows.columns()});
}

// Through RemoteTrials in _remote_trials.py.
void score_with(Problem& problem, const py::object& scorer) {
  problem.score = [held = hold(scorer)](Index count, std::uint64_t seed, const Trials& trials,
                                        TrialResults& results) {
    const py::gil_scoped_acquire gil;
    const Array<double> answer = (*held)(
        count, seed, Policy(trials.policy),
        columns_of(trials.candidates, {0, trials.candidates.columns}), trials.episodes,
        trials.first_scenario, trials.gamma, trials.max_steps, trials.measures_observations);
    const Rows<const double> rows = rows_of(answer);
    const Index observed = trials.measures_observations ? results.observed.columns() : 0;
    if (rows.rows != trials.size() || rows.columns != kEpisodeWidth + observed)
      fail("The executor's results do not fit the trials that it was given.");
    for (Index trial = 0; trial < rows.rows; ++trial) {
      const double* row = rows[trial];
      results.episodes[trial] = {row[0], row[1], static_cast<Index>(row[2]), row[3] != 0};
      if (observed > 0) std::copy_n(row + kEpisodeWidth, observed, results.observed[trial]);
    }
  };
}

}  // namespace

void bind_workers(py::module_& module) {
  py::class_<Stepper>(module, "Stepper")
      .def(py::init<const Problem&, Index>())
      .def("reset", &Stepper::reset)
      .def("step", &Stepper::step);
  py::class_<Population>(module, "Population")
      .def(py::init<const Problem&, Index, std::uint64_t>())
      .def("evaluate", &run_trials);
  module.def("score_with", &score_with);
  module.def("remote_problem", [](const Problem& local, const py::object& hire) {
    const auto make = [spaces = local.spaces, limit = local.max_steps, held = hold(hire)](Index n) {
      return std::make_unique<RemoteEnvironment>(spaces, n, limit, *held);
    };
    return Problem{local.spaces, make, std::nullopt, local.max_steps};
  });
}

}  // namespace policysearch::bindings
