// Exact MDPs, and the prediction of values.
#include "bindings/policy.hpp"
#include "policysearch/base/error.hpp"
#include "policysearch/tabular/mdp.hpp"
#include "policysearch/tabular/prediction.hpp"

namespace policysearch::bindings {
namespace {

Array<double> shaped(py::handle value, std::string_view name, const std::vector<Index>& shape,
                     std::string_view axes) {
  Array<double> array = numbers(value, name);
  const std::span<const Index> given(array.shape(), array.ndim());
  if (!std::ranges::equal(given, shape)) {
    fail("The ", name, " must have shape ", shape_text(shape), ", for ", axes,
         ", but the shape is ", shape_text(given), ".");
  }
  return array;
}

std::shared_ptr<Mdp> make_mdp(Index states, Index actions, py::handle transitions,
                              py::handle rewards, py::handle start) {
  Mdp::require_size(states, actions);
  const auto p =
      shaped(transitions, "transitions", {states, actions, states}, "(states, actions, states)");
  const auto r = shaped(rewards, "rewards", {states, actions}, "(states, actions)");
  const auto first = shaped(start, "start probabilities", {states}, "(states,)");
  return std::make_shared<Mdp>(Rows<const double>{p.data(), states * actions, states},
                               Rows<const double>{r.data(), states, actions}, flat(first));
}

auto solving(decltype(&Mdp::values) method) {
  return [method](const Mdp& mdp, py::handle policy, double gamma) {
    const auto pi = shaped(policy, "policy", {mdp.states(), mdp.actions()}, "(states, actions)");
    std::vector<double> result;
    without_gil([&] {
      result = (mdp.*method)({pi.data(), mdp.states(), mdp.actions()}, gamma, shared_pool());
    });
    return to_array<double>(result, {std::ssize(result)});
  };
}

}  // namespace

void bind_tabular(py::module_& module) {
  py::class_<Mdp, std::shared_ptr<Mdp>>(module, "Mdp")
      .def(py::init(&make_mdp))
      .def_static("require_size", &Mdp::require_size)
      .def("problem", [](const std::shared_ptr<Mdp>& mdp) { return mdp_problem(mdp); })
      .def_property_readonly("transitions",
                             [](const Mdp& mdp) {
                               return to_array(mdp.transitions().flat(),
                                               {mdp.states(), mdp.actions(), mdp.states()});
                             })
      .def_property_readonly("rewards",
                             [](const Mdp& mdp) {
                               return to_array(mdp.rewards().flat(), {mdp.states(), mdp.actions()});
                             })
      .def_property_readonly("start",
                             [](const Mdp& mdp) { return to_array(mdp.start(), {mdp.states()}); })
      .def("values", solving(&Mdp::values))
      .def("action_values", solving(&Mdp::action_values))
      .def("visits", solving(&Mdp::visits))
      .def("distribution", solving(&Mdp::distribution))
      .def("gradient", solving(&Mdp::gradient));

  py::class_<Prediction>(module, "Prediction")
      .def(py::init([](const Policy& policy, const Problem& problem, const py::dict& values,
                       std::uint64_t seed) {
        const auto options = parse_options<PredictionOptions>(to_options(values));
        std::optional<Prediction> prediction;
        without_gil([&] { prediction = predict(policy, problem, options, seed, shared_pool()); });
        return std::move(prediction.value());
      }))
      .def_readonly("capped", &Prediction::capped)
      .def("values", [](const Prediction& prediction, const Codec& codec, py::handle observations) {
        return outputs_of(prediction.values, codec, observations);
      });
}

}  // namespace policysearch::bindings
