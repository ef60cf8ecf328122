// The caller's loop around a search, and movement primitives.
#include "bindings/agent.hpp"
#include "policysearch/function/primitive.hpp"
#include "policysearch/learner/search_learner.hpp"

namespace policysearch::bindings {
namespace {

Rows<const double> as_rows(const Array<double>& array, std::string_view name) {
  if (array.ndim() != 2) fail("The ", name, " must have two axes, but have ", array.ndim(), ".");
  return {array.data(), array.shape(0), array.shape(1)};
}

py::array vector_array(std::span<const double> values) {
  return to_array(values, {std::ssize(values)});
}

py::array ask(SearchLearner& search, py::handle given) {
  std::optional<Array<double>> contexts;
  if (!given.is_none()) contexts = numbers(given, "contexts");
  const Rows<const double> rows = contexts ? as_rows(*contexts, "contexts") : Rows<const double>();
  Rows<const double> candidates;
  without_gil([&] { candidates = search.ask(rows); });
  return to_array(candidates.flat(), {candidates.rows, candidates.columns});
}

py::dict tell(SearchLearner& search, py::handle given) {
  const Array<double> returns = numbers(given, "returns");
  Metrics metrics;
  without_gil([&] { metrics = search.tell(flat(returns)); });
  return to_dict(metrics);
}

py::array means_at(SearchLearner& search, py::handle given) {
  const Array<double> array = numbers(given, "contexts");
  const Rows<const double> contexts = as_rows(array, "contexts");
  const Index wanted = search.rule().traits().context_size;
  if (contexts.columns != wanted || !all_finite(contexts.flat())) {
    fail("A context of this search has ", wanted, " finite numbers, but this one has ",
         contexts.columns, ".");
  }
  Array<double> means =
      checked_array(contexts.rows, search.space().size(), "The means", "Give fewer contexts.");
  const Rows<double> rows{means.mutable_data(), contexts.rows, search.space().size()};
  for (Index row = 0; row < rows.rows; ++row) {
    search.rule().mean_at(contexts.slice({row, row + 1}).flat(), rows.slice({row, row + 1}).flat());
    search.space().clip(rows.slice({row, row + 1}).flat());
  }
  return means;
}

py::array covariance(SearchLearner& search) {
  const Index size = search.space().size();
  Array<double> matrix = checked_array(size, size, "The covariance", "Use std.");
  const Rows<double> rows{matrix.mutable_data(), size, size};
  without_gil([&] { search.rule().covariance(rows, search.pool()); });
  return matrix;
}

}  // namespace

void bind_search(py::class_<Agent>& agents) {
  const auto with_array = [](auto function) {
    return [function](Agent& agent, py::handle array) {
      return agent.call<SearchLearner>(
          [&](SearchLearner& search) { return function(search, array); });
    };
  };
  const auto reading = [](auto function) {
    return [function](Agent& agent) -> py::object { return agent.call<SearchLearner>(function); };
  };
  agents.def("ask", with_array(&ask))
      .def("tell", with_array(&tell))
      .def("means_at", with_array(&means_at))
      .def("covariance", reading(&covariance))
      .def("mean",
           reading([](SearchLearner& search) { return vector_array(search.rule().mean()); }))
      .def("spread",
           reading([](SearchLearner& search) { return vector_array(search.rule().spread()); }))
      .def("evaluations",
           reading([](SearchLearner& search) { return py::int_(search.evaluations()); }))
      .def("best", reading([](SearchLearner& search) {
             return py::make_tuple(vector_array(search.best()), search.best_return());
           }));
}

void bind_primitive(py::module_& module) {
  py::class_<PrimitiveBasis>(module, "PrimitiveBasis")
      .def(py::init<Index>())
      .def("move",
           [](const PrimitiveBasis& basis, const Array<double>& parameters,
              const Array<double>& times, Index derivative) {
             const Rows<const double> rows = as_rows(parameters, "parameters");
             if (rows.rows != basis.size() || derivative < 0 || derivative > 2)
               fail("The parameters do not fit the basis.");
             Array<double> moved =
                 checked_array(times.size(), rows.columns, "The trajectory", "Give fewer times.");
             basis.move(rows, flat(times), derivative,
                        {moved.mutable_data(), times.size(), rows.columns});
             return moved;
           })
      .def("fit",
           [](const PrimitiveBasis& basis, const Array<double>& times, const Array<double>& moved) {
             const Rows<const double> rows = as_rows(moved, "positions");
             if (rows.rows != times.size() || rows.rows == 0)
               fail("There must be a position for each time.");
             Table<double> parameters;
             without_gil([&] { parameters = basis.fit(flat(times), rows, shared_pool()); });
             return to_array<double>(parameters.flat(), {parameters.rows(), parameters.columns()});
           });
}

}  // namespace policysearch::bindings
