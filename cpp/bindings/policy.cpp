// Policies and critics on NumPy arrays.
#include "bindings/policy.hpp"

#include "policysearch/base/error.hpp"
#include "policysearch/estimate/cloning.hpp"
#include "policysearch/estimate/regression.hpp"
#include "policysearch/learner/learner.hpp"

namespace policysearch::bindings {
namespace {

// One tile is done before the GIL could change hands.
void for_each_tile(const Approximator& function, Index count, FunctionRef<void(Range)> visit) {
  if (count == 0) return;
  if (count <= kTile) return visit({0, count});
  without_gil([&] { function.for_each_tile(count, shared_pool(), visit); });
}

py::object one_or_many(const Array<double>& values, bool batched) {
  return batched ? py::object(values) : py::float_(*values.data());
}

py::object act(const CodedPolicy& coded, py::handle observation) {
  const Values seen = coded.read(observation);
  Table<double> actions(seen.rows.rows, coded.actions.space().size());
  for_each_tile(coded.policy.approximator(), actions.rows(),
                [&](Range rows) { coded.policy.act(seen.rows.slice(rows), actions.slice(rows)); });
  return coded.actions.write(actions.view(), seen.batched);
}

py::object act_at(const CodedPolicy& coded, double step, py::handle observation) {
  if (!coded.policy.has_clock()) fail("This policy has no clock.");
  Table<double> inputs(1, coded.policy.inputs());
  if (inputs.columns() > 1) {
    coded.observations.read_one(observation, "observation", inputs[0]);
    coded.observations.space().check("observation", {inputs[0], 1, inputs.columns() - 1});
  }
  inputs.flat().back() = step;
  Table<double> actions(1, coded.actions.space().size());
  coded.policy.act(inputs.view(), actions.view());
  return coded.actions.write(actions.view(), false);
}

py::object sample(const CodedPolicy& coded, py::handle observation, std::uint64_t seed) {
  const Values seen = coded.read(observation);
  Table<double> actions(seen.rows.rows, coded.actions.space().size());
  const std::array<std::uint64_t, kTile> positions{};
  for_each_tile(coded.policy.approximator(), actions.rows(), [&](Range rows) {
    coded.policy.sample(seen.rows.slice(rows), {seed, rows.begin, positions.data()},
                        actions.slice(rows));
  });
  return coded.actions.write(actions.view(), seen.batched);
}

py::object log_prob(const CodedPolicy& coded, py::handle observations, py::handle actions) {
  const Values seen = coded.read(observations);
  const Values taken = coded.actions.read(actions, "action");
  require_same_count(seen, taken.rows.rows, "actions");
  Array<double> result(seen.rows.rows);
  double* values = result.mutable_data();
  for_each_tile(coded.policy.approximator(), seen.rows.rows, [&](Range rows) {
    coded.policy.log_prob(seen.rows.slice(rows), taken.rows.slice(rows), values + rows.begin);
  });
  return one_or_many(result, seen.batched);
}

// A row for each observation, as wide as the function's outputs.
py::object output_rows(const Approximator& function, const Codec& codec, py::handle observations,
                       FunctionRef<void(Rows<const double>, Rows<double>)> fill) {
  const Values seen = codec.read(observations, "observation");
  const Index width = function.function().shape().outputs;
  Array<double> result = checked_array(seen.rows.rows, width, "The result", "Use a smaller batch.");
  const Rows<double> table{result.mutable_data(), seen.rows.rows, width};
  for_each_tile(function, table.rows,
                [&](Range rows) { fill(seen.rows.slice(rows), table.slice(rows)); });
  return seen.batched ? result : result.reshape({width});
}

py::object probabilities(const CodedPolicy& coded, py::handle observations) {
  if (coded.policy.has_clock()) Policy::refuse_clock("This call");
  return output_rows(
      coded.policy.approximator(), coded.observations, observations,
      [&](Rows<const double> seen, Rows<double> rows) { coded.policy.probabilities(seen, rows); });
}

py::object action_values(const CodedPolicy& coded, py::handle observations) {
  if (!coded.policy.epsilon())
    fail("This policy has no action values. Those of SARSA, QLearning and MonteCarloControl do.");
  return outputs_of(coded.policy.approximator(), coded.observations, observations);
}

Policy fitted(const CodedPolicy& coded, py::handle observations, py::handle actions,
              const py::dict& given, std::uint64_t seed) {
  const Values seen = coded.observations.read(observations, "observation");
  const Values taken = coded.actions.read(actions, "action");
  require_same_count(seen, taken.rows.rows, "actions");
  auto options = parse_options<CloningOptions>(to_options(given));
  options.seed = seed;
  Policy policy = coded.policy;
  without_gil(
      [&] { policy = clone_behaviour(policy, seen.rows, taken.rows, options, shared_pool()); });
  return policy;
}

// What export needs: see Design in export/_program.py.
py::dict design_of(const Policy& policy) {
  const Normalizer& normalizer = policy.approximator().normalizer();
  std::map<std::string, std::vector<double>> columns;
  for (Index i = 0; i < policy.inputs(); ++i) {
    columns["centre"].push_back(normalizer.centre(i));
    columns["scale"].push_back(normalizer.scale(i));
  }
  for (Index i = 0; i < policy.spaces().action.size(); ++i) {
    columns["action_centre"].push_back(policy.action_map().centre(i));
    columns["action_scale"].push_back(policy.action_map().scale(i));
  }
  py::dict design = py::cast(columns);
  const PolicyOptions& options = policy.options();
  design["limit"] = normalizer.limit();
  design["hidden"] = options.kind == "mlp" ? options.hidden : Sizes();
  design["activation"] = options.activation;
  design["tilings"] = options.tilings;
  design["squash"] = options.squash;
  design["bounded"] = options.bounded;
  design["angles"] = options.angles;
  design["duration"] = options.duration.value_or(0);
  design["outputs"] = policy.distribution().outputs();
  design["weights"] = policy.approximator().function().shape().parameters;
  return design;
}

py::array parameters_of(const Approximator& approximator) {
  const std::vector<double> values(approximator.parameters().begin(),
                                   approximator.parameters().end());
  return to_array(std::span(values), {approximator.size()});
}

void bind_critic(py::module_& module) {
  py::class_<Critic>(module, "Critic")
      .def(py::init([](const Space& space, const py::dict& options, std::uint64_t seed) {
        return Critic(space, parse_options<CriticOptions>(to_options(options)), seed);
      }))
      .def_property_readonly(
          "parameters", [](const Critic& critic) { return parameters_of(critic.approximator()); })
      .def("values",
           [](const Critic& critic, const Codec& codec, py::handle observations) {
             const Values seen = codec.read(observations, "observation");
             Array<double> result(seen.rows.rows);
             const std::span values(result.mutable_data(), result.size());
             without_gil([&] { critic.values(seen.rows, values, shared_pool()); });
             return one_or_many(result, seen.batched);
           })
      .def("fitted", [](Critic critic, const Codec& codec, py::handle observations,
                        py::handle targets, std::optional<Index> epochs, Index batch_size,
                        double learning_rate, std::uint64_t seed) {
        const Values seen = codec.read(observations, "observation");
        const Array<double> wanted = numbers(targets, "targets");
        require_same_count(seen, wanted.size(), "targets");
        without_gil([&] {
          fit_critic(critic, seen.rows, flat(wanted), epochs, batch_size, learning_rate, seed,
                     shared_pool());
        });
        return critic;
      });
}

}  // namespace

py::object outputs_of(const Approximator& function, const Codec& codec, py::handle observations) {
  return output_rows(
      function, codec, observations,
      [&](Rows<const double> seen, Rows<double> rows) { function.outputs(seen, rows); });
}

void bind_policy(py::module_& module) {
  py::class_<Policy>(module, "Policy")
      .def(py::init([](const Spaces& spaces, const py::dict& options, std::uint64_t seed) {
        return Policy(spaces, parse_options<PolicyOptions>(to_options(options)), seed);
      }))
      .def_static("from_state", &policy_from)
      .def_static("primitive",
                  [](const Spaces& spaces, const Array<double>& start,
                     const Array<double>& parameters, double duration) {
                    return Policy::primitive(
                        spaces, flat(start),
                        {parameters.data(), parameters.shape(0), parameters.shape(1)}, duration);
                  })
      .def_property_readonly("has_clock", &Policy::has_clock)
      .def("state", &policy_state)
      .def("design", &design_of)
      .def_property_readonly("spaces", &Policy::spaces)
      .def_property_readonly("kind", [](const Policy& policy) { return policy.options().kind; })
      .def_property_readonly(
          "parameters", [](const Policy& policy) { return parameters_of(policy.approximator()); })
      .def("with_parameters", [](Policy policy, py::handle parameters) {
        policy.approximator().assign(flat(numbers(parameters, "parameters")));
        return policy;
      });

  py::class_<CodedPolicy>(module, "CodedPolicy")
      .def(py::init<Policy, Codec, Codec>())
      .def_readonly("policy", &CodedPolicy::policy)
      .def("act", &act)
      .def("act_at", &act_at)
      .def("fitted", &fitted)
      .def("sample", &sample)
      .def("log_prob", &log_prob)
      .def("probabilities", &probabilities)
      .def("action_values", &action_values);

  bind_critic(module);
}

}  // namespace policysearch::bindings
