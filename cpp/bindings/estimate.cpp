// The building blocks of gradient estimates on NumPy arrays.
#include "bindings/policy.hpp"
#include "policysearch/base/error.hpp"
#include "policysearch/estimate/divergence.hpp"
#include "policysearch/estimate/fisher.hpp"
#include "policysearch/estimate/returns.hpp"
#include "policysearch/estimate/score.hpp"

namespace policysearch::bindings {
namespace {

// Arrays of one shape, with time along the first axis.
class Series {
 public:
  explicit Series(py::handle rewards) : rewards_(numbers(rewards, "rewards")) {
    if (rewards_.ndim() == 0) fail("The rewards need a first axis, for time.");
  }

  Rows<const double> rewards() const { return rows(rewards_.data()); }
  Array<double> like_rewards() const { return Array<double>(shape(rewards_)); }

  template <class T>
  Array<T> companion(py::handle value, std::string_view name) const {
    Array<T> array = Array<T>::check_(value) ? py::reinterpret_borrow<Array<T>>(value)
                                             : Array<T>(numbers(value, name));
    if (shape(array) != shape(rewards_)) {
      fail("The rewards have shape ", shape_text(shape(rewards_)), " but ", name, " has shape ",
           shape_text(shape(array)), ". Give both the same shape, with time along the first axis.");
    }
    return array;
  }

  template <class T>
  Rows<T> rows(T* data) const {
    const Index steps = rewards_.shape(0);
    return {data, steps, steps == 0 ? 1 : rewards_.size() / steps};
  }

 private:
  static std::vector<Index> shape(const py::array& array) {
    return {array.shape(), array.shape() + array.ndim()};
  }

  Array<double> rewards_;
};

const std::uint8_t* bytes(const Array<bool>& flags) {
  return reinterpret_cast<const std::uint8_t*>(flags.data());
}

void require_fraction(double value, std::string_view name) {
  if (!(value >= 0 && value <= 1)) fail(name, " must be from 0 to 1, but is ", value, ".");
}

py::array returns(py::handle rewards, py::handle done, double gamma) {
  require_fraction(gamma, "gamma");
  const Series series(rewards);
  const Array<bool> ends = series.companion<bool>(done, "done");
  Array<double> result = series.like_rewards();
  const Rows<double> out = series.rows(result.mutable_data());
  without_gil([&] { discounted_returns(series.rewards(), series.rows(bytes(ends)), gamma, out); });
  return result;
}

py::array advantages(py::handle rewards, py::handle values, py::handle next_values,
                     py::handle terminated, py::handle truncated, double gamma, double lambda) {
  require_fraction(gamma, "gamma");
  require_fraction(lambda, "gae_lambda");
  const Series series(rewards);
  const auto now = series.companion<double>(values, "values");
  const auto next = series.companion<double>(next_values, "next_values");
  const auto ends = series.companion<bool>(terminated, "terminated");
  const auto cuts = series.companion<bool>(truncated, "truncated");
  Array<double> result = series.like_rewards();
  const Rows<double> out = series.rows(result.mutable_data());
  without_gil([&] {
    std::vector<std::uint8_t> outcomes(out.rows * out.columns);
    std::transform(bytes(ends), bytes(ends) + outcomes.size(), bytes(cuts), outcomes.begin(),
                   outcome_of);
    generalized_advantages(series.rewards(), series.rows(now.data()), series.rows(next.data()),
                           series.rows(outcomes.data()), gamma, lambda, out);
  });
  return result;
}

Values some_observations(const CodedPolicy& coded, py::handle observations) {
  Values seen = coded.read(observations);
  if (seen.rows.rows == 0) fail("There must be at least one observation.");
  return seen;
}

Values actions_for(const CodedPolicy& coded, const Values& seen, py::handle actions) {
  Values taken = coded.actions.read(actions, "action");
  require_same_count(seen, taken.rows.rows, "actions");
  return taken;
}

py::array score_matrix(const CodedPolicy& coded, py::handle observations, py::handle actions) {
  const Values seen = some_observations(coded, observations);
  const Values taken = actions_for(coded, seen, actions);
  const Index size = coded.policy.approximator().size();
  Array<double> result = checked_array(seen.rows.rows, size, "The matrix of scores",
                                       "Use estimate.gradient, which never stores it.");
  const Rows<double> out{result.mutable_data(), seen.rows.rows, size};
  without_gil([&] { scores(coded.policy, seen.rows, taken.rows, out, shared_pool()); });
  return result;
}

py::array gradient(const CodedPolicy& coded, py::handle observations, py::handle actions,
                   py::handle weights) {
  const Values seen = some_observations(coded, observations);
  const Values taken = actions_for(coded, seen, actions);
  const Array<double> factors = numbers(weights, "weights");
  require_same_count(seen, factors.size(), "weights");
  if (!all_finite(flat(factors))) fail("The weights must be finite.");
  Array<double> result(coded.policy.approximator().size());
  const std::span out(result.mutable_data(), result.size());
  without_gil([&] {
    mean_weighted_score(coded.policy, seen.rows, taken.rows, flat(factors), out, shared_pool());
  });
  return result;
}

py::array fisher(const CodedPolicy& coded, py::handle observations) {
  const Index size = coded.policy.approximator().size();
  require_dense_fisher(size,
                       "Use estimate.fisher_product, as NPG and TRPO do with conjugate gradients.");
  const Values seen = some_observations(coded, observations);
  Array<double> result({size, size});
  const Rows<double> out{result.mutable_data(), size, size};
  without_gil([&] {
    Table<float> inputs;
    coded.policy.approximator().normalize(seen.rows, inputs, shared_pool());
    fisher_matrix(coded.policy, inputs.view(), out, shared_pool());
  });
  return result;
}

py::array fisher_product(const CodedPolicy& coded, py::handle observations, py::handle vector) {
  const Index size = coded.policy.approximator().size();
  const Values seen = some_observations(coded, observations);
  const Array<double> given = numbers(vector, "vector");
  if (given.size() != size || !all_finite(flat(given))) {
    fail("The vector must have a finite number for each of the ", size, " parameters, but has ",
         given.size(), " numbers.");
  }
  Array<double> result(size);
  const std::span out(result.mutable_data(), size);
  without_gil([&] {
    Table<float> inputs;
    coded.policy.approximator().normalize(seen.rows, inputs, shared_pool());
    FisherProduct().compute(coded.policy, inputs.view(), flat(given), out, shared_pool());
  });
  return result;
}

double kl(const CodedPolicy& from, const CodedPolicy& to, py::handle observations) {
  from.policy.spaces().require_match(to.policy.spaces(), "the first policy");
  if (to.policy.has_clock()) Policy::refuse_clock("This call");
  const Values seen = some_observations(from, observations);
  double divergence = 0;
  without_gil(
      [&] { divergence = compare_policies(from.policy, to.policy, seen.rows, shared_pool()).kl; });
  return divergence;
}

}  // namespace

void bind_estimate(py::module_& module) {
  module.def("returns", &returns);
  module.def("advantages", &advantages);
  module.def("scores", &score_matrix);
  module.def("gradient", &gradient);
  module.def("fisher", &fisher);
  module.def("fisher_product", &fisher_product);
  module.def("kl", &kl);
}

}  // namespace policysearch::bindings
