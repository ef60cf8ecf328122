// Learned models, rewards as data, and a model-based agent's predictions.
#include "bindings/agent.hpp"
#include "policysearch/learner/episode_learner.hpp"
#include "policysearch/model_based/model_based.hpp"

namespace policysearch::bindings {
namespace {

std::shared_ptr<Regressor> fit_regressor(bool local, const Array<double>& inputs,
                                         const Array<double>& targets, const Array<double>& logs,
                                         bool optimize, std::optional<Index> inducing) {
  std::shared_ptr<Regressor> model;
  without_gil([&] {
    const auto fit = local ? fit_local_regression : fit_gaussian_process;
    model = fit({rows_of(inputs), rows_of(targets)}, {rows_of(logs), optimize, inducing},
                shared_pool());
  });
  return model;
}

py::tuple predict_points(const Regressor& model, const Array<double>& inputs, bool noise) {
  const Index count = rows_of(inputs).rows, outputs = model.shape().outputs;
  const auto room = [&] {
    return checked_array(count, outputs, "The predictions", "Ask for fewer at a time.");
  };
  Array<double> means = room(), variances = room();
  const Rows<double> mean_rows{means.mutable_data(), count, outputs};
  const Rows<double> variance_rows{variances.mutable_data(), count, outputs};
  without_gil(
      [&] { model.predict(rows_of(inputs), noise, mean_rows, variance_rows, shared_pool()); });
  return py::make_tuple(means, variances);
}

py::tuple likelihood_of(const Regressor& model, bool with_gradient) {
  Table<double> gradient(with_gradient ? model.logs().rows : 0, model.logs().columns);
  double value = 0;
  without_gil([&] { value = model.log_likelihood(gradient.view(), shared_pool()); });
  return py::make_tuple(value,
                        to_array<double>(gradient.flat(), {gradient.rows(), gradient.columns()}));
}

py::array values_of(std::span<const Var> variables, const std::vector<Index>& shape) {
  Array<double> array(shape);
  std::ranges::transform(variables, array.mutable_data(), &Var::value);
  return array;
}

py::tuple propagate_once(const Regressor& model, const Array<double>& mean,
                         const Array<double>& covariance, const std::string& method, bool noise) {
  const Index inputs = model.shape().inputs, outputs = model.shape().outputs;
  const Approximation approximation = approximation_named(method);
  const Belief input = checked_belief(flat(mean), rows_of(covariance), inputs);
  Response response(inputs, outputs);
  without_gil([&] { response = respond(model, approximation, input, {shared_pool()}); });
  if (noise) add_noise(model, response.output);
  VarMatrix cross = cross_covariance(input, response);
  return py::make_tuple(values_of(response.output.mean, {outputs}),
                        values_of(response.output.covariance.flat(), {outputs, outputs}),
                        values_of(cross.flat(), {inputs, outputs}));
}

void with_rule(Agent& agent,
               FunctionRef<void(ModelBasedRule&, ModelBasedRule::Pending, ThreadPool&)> work) {
  agent.call<EpisodeLearner>([&](EpisodeLearner& learner) {
    auto& rule = dynamic_cast<ModelBasedRule&>(learner.rule());
    without_gil([&] { work(rule, learner.pending(), learner.pool()); });
  });
}

}  // namespace

void bind_regression(py::module_& module) {
  py::class_<Regressor, std::shared_ptr<Regressor>>(module, "Regressor")
      .def(py::init(&fit_regressor))
      .def_property_readonly("logs",
                             [](const Regressor& model) {
                               return columns_of(model.logs(), {0, model.logs().columns});
                             })
      .def("predict", &predict_points)
      .def("log_likelihood", &likelihood_of)
      .def("propagate", &propagate_once);
  py::class_<Reward, std::shared_ptr<Reward>>(module, "Reward")
      .def(py::init([](bool saturates, std::vector<double> goal, std::vector<double> scales,
                       const Array<double>& projection, std::vector<double> action_scales) {
        Reward reward{static_cast<std::uint8_t>(saturates), std::move(goal), std::move(scales),
                      Table<double>(0, rows_of(projection).columns), std::move(action_scales)};
        reward.projection.append(rows_of(projection));
        return reward;
      }));
}

void bind_predictions(py::class_<Agent>& agents) {
  agents
      .def("fit_model",
           [](Agent& agent) {
             std::shared_ptr<Regressor> model;
             with_rule(agent, [&](ModelBasedRule& rule, auto pending, ThreadPool& pool) {
               model = rule.fit_model(pending, pool);
             });
             return model;
           })
      .def("predicted_return",
           [](Agent& agent, const Array<double>& parameters, bool with_gradient) {
             std::vector<double> gradient;
             double value = 0;
             with_rule(agent, [&](ModelBasedRule& rule, auto pending, ThreadPool& pool) {
               if (with_gradient) gradient.resize(rule.policy().approximator().size());
               value = rule.predicted_return(pending, flat(parameters), gradient, pool);
             });
             return py::make_tuple(value, to_array<double>(gradient, {std::ssize(gradient)}));
           })
      .def("predict", [](Agent& agent, const Array<double>& mean, const Array<double>& covariance) {
        Forecast forecast;
        with_rule(agent, [&](ModelBasedRule& rule, auto pending, ThreadPool& pool) {
          forecast = rule.predict(pending, flat(mean), rows_of(covariance), pool);
        });
        const Index points = forecast.means.rows(), size = forecast.means.columns();
        return py::make_tuple(to_array<double>(forecast.means.flat(), {points, size}),
                              to_array<double>(forecast.covariances.flat(), {points, size, size}));
      });
}

}  // namespace policysearch::bindings
