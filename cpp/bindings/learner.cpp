// One binding for every learner, and the registry with its options.
#include <chrono>

#include "bindings/agent.hpp"
#include "bindings/codec.hpp"
#include "bindings/turn.hpp"
#include "policysearch/base/error.hpp"
#include "policysearch/learner/episode_learner.hpp"
#include "policysearch/learner/step_learner.hpp"
#include "policysearch/registry.hpp"

namespace policysearch::bindings {
namespace {

// A flag for each of `count` environments, from one flag or from that many.
std::vector<bool> flags(py::handle value, Index count, std::string_view name) {
  if (py::isinstance<py::bool_>(value)) return std::vector<bool>(count, value.cast<bool>());
  const Array<double> array = numbers(value, name);
  if (array.size() != count)
    fail("There must be one ", name, " flag for each of the ", count, " observations.");
  std::vector<bool> set(array.data(), array.data() + count);
  return set;
}

// The row reaches `record` before Python can raise a pending KeyboardInterrupt, so none is lost.
void iterate(Agent& agent, const py::object& record) {
  agent.call([&](Learner& learner) {
    const auto start = std::chrono::steady_clock::now();
    Metrics metrics;
    without_gil([&] { metrics = learner.iterate(); });
    agent.seconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    metrics.push_back({"seconds", agent.seconds});
    py::list row;
    for (const Metric& metric : metrics) row.append(metric.value);
    if (agent.names.empty()) {
      for (const Metric& metric : metrics) agent.names.push_back(metric.name);
    }
    record(row);
  });
}

py::object explore(Agent& agent, const Codec& observations, const Codec& actions,
                   py::handle observation) {
  const Values seen = observations.flatten(observation, "observation");
  Table<double> chosen(seen.rows.rows, actions.space().size());
  agent.call<StepLearner>([&](StepLearner& learner) { learner.act(seen.rows, chosen.view()); });
  return actions.write(chosen.view(), seen.batched);
}

template <class Kind = StepLearner>
py::object metrics_of(Agent& agent, const auto& work) {
  Metrics metrics;
  agent.call<Kind>([&](Kind& learner) { without_gil([&] { metrics = work(learner); }); });
  return metrics.empty() ? py::object(py::none()) : to_dict(metrics);
}

py::object observe(Agent& agent, const Codec& observations, py::handle reward,
                   py::handle next_observation, py::handle terminated, py::handle truncated) {
  const Values seen = observations.flatten(next_observation, "next_observation");
  const Array<double> rewards = numbers(reward, "reward");
  std::vector<std::uint8_t> outcomes(seen.rows.rows);
  std::ranges::transform(flags(terminated, seen.rows.rows, "terminated"),
                         flags(truncated, seen.rows.rows, "truncated"), outcomes.begin(),
                         outcome_of);
  return metrics_of(agent, [&](StepLearner& learner) {
    return learner.observe(flat(rewards), seen.rows, outcomes);
  });
}

py::object update(Agent& agent) {
  return metrics_of(agent, [](StepLearner& learner) { return learner.update(); });
}

void add_episode(Agent& agent, const Codec& observations, const Codec& actions, py::handle seen,
                 py::handle taken) {
  const Values visited = observations.flatten(seen, "observations");
  const Values applied = actions.flatten(taken, "actions");
  agent.call<EpisodeLearner>(
      [&](EpisodeLearner& learner) { learner.add_episode(visited.rows, applied.rows); });
}

py::object update_from_episodes(Agent& agent) {
  return metrics_of<EpisodeLearner>(agent,
                                    [](EpisodeLearner& learner) { return learner.update(); });
}

py::list describe_options(const Algorithm& algorithm) {
  py::list rows;
  algorithm.with_options([&](const OptionTable& table) {
    for (const Option& option : table.options()) {
      rows.append(py::make_tuple(option.name(), option.type(), from_option(option.get()),
                                 option.valid_values(), py::tuple(py::cast(option.choices())),
                                 option.help()));
    }
  });
  return rows;
}

py::object parse_option(const Algorithm& algorithm, const std::string& name,
                        const std::string& text) {
  OptionValue value;
  algorithm.with_options([&](const OptionTable& table) {
    table.at(name).set_text(text);
    value = table.at(name).get();
  });
  return from_option(value);
}

void check_option(const Algorithm& algorithm, const std::string& name, py::handle value) {
  algorithm.with_options(
      [&](const OptionTable& table) { table.at(name).set(to_option(name, value)); });
}

std::pair<double, double> interval_of(const Algorithm& algorithm, const std::string& name) {
  Interval interval{};
  algorithm.with_options([&](const OptionTable& table) { interval = table.at(name).interval(); });
  return {interval.low, interval.high};
}

}  // namespace

py::dict to_dict(const Metrics& metrics) {
  py::dict values;
  for (const auto& [name, value] : metrics) values[py::str(name)] = value;
  return values;
}

void bind_learner(py::module_& module) {
  py::class_<SearchStart>(module, "SearchStart")
      .def(py::init<>())
      .def_readwrite("mean", &SearchStart::mean)
      .def_readwrite("scales", &SearchStart::scales)
      .def_readwrite("low", &SearchStart::low)
      .def_readwrite("high", &SearchStart::high);
  py::class_<Algorithm>(module, "Algorithm")
      .def_readonly("name", &Algorithm::name)
      .def_readonly("summary", &Algorithm::summary)
      .def_property_readonly(
          "kind", [](const Algorithm& algorithm) { return static_cast<int>(algorithm.kind); })
      .def_readonly("default_steps", &Algorithm::default_steps)
      .def("describe_options", &describe_options)
      .def("check_option", &check_option)
      .def("interval", &interval_of)
      .def("parse_option", &parse_option);
  module.def("algorithms", &algorithms, py::return_value_policy::copy);

  const auto calling = [](auto method) {
    return [method](Agent& agent) { return agent.call(method); };
  };
  py::class_<Agent> agents(module, "Learner");
  bind_search(agents);
  bind_predictions(agents);
  agents
      .def(py::init([](const std::string& name, Problem problem, const py::dict& options,
                       std::uint64_t seed, int threads, std::optional<Policy> start,
                       SearchStart search) {
        return std::make_unique<Agent>(
            make_learner(name, {std::move(problem), to_options(options), seed, threads,
                                std::move(start), std::move(search)}));
      }))
      .def_static(
          "from_state",
          [](const State& state, Problem problem, int threads) {
            return std::make_unique<Agent>(load_learner(state, std::move(problem), threads));
          })
      .def_property_readonly("algorithm",
                             [](Agent& agent) { return agent.fixed().algorithm().name; })
      .def_property_readonly("seed", [](Agent& agent) { return agent.fixed().seed(); })
      .def_property_readonly("threads", [](Agent& agent) { return agent.fixed().pool().threads(); })
      .def_property_readonly("options",
                             [](Agent& agent) {
                               py::dict values;
                               for (const auto& [name, value] : agent.fixed().options()) {
                                 values[name.c_str()] = from_option(value);
                               }
                               return values;
                             })
      .def_readwrite("seconds", &Agent::seconds)
      .def_readonly("names", &Agent::names)
      .def_property_readonly("steps", calling(&Learner::steps))
      .def_property_readonly("capped_episodes", calling(&Learner::capped_episodes))
      .def("policy", calling(&Learner::policy))
      .def("state", calling(&Learner::state))
      .def("lose_track", calling(&Learner::lose_track))
      .def("iterate", &iterate)
      .def("act", &explore)
      .def("observe", &observe)
      .def("update", &update)
      .def("add_episode", &add_episode)
      .def("update_from_episodes", &update_from_episodes)
      .def_property_readonly("update_due", [](Agent& agent) {
        return agent.call<StepLearner>(&StepLearner::update_due);
      });
}

}  // namespace policysearch::bindings
