// LQR, DDP and MPC.
#include "bindings/python.hpp"
#include "bindings/turn.hpp"
#include "policysearch/base/error.hpp"
#include "policysearch/control/ddp.hpp"
#include "policysearch/control/linear_quadratic.hpp"
#include "policysearch/control/lqr.hpp"

namespace policysearch::bindings {
namespace {

using Bounds = std::vector<double>;

// The arguments that a plan is made from.
struct Planner {
  std::shared_ptr<const Dynamics> dynamics;
  std::shared_ptr<const Cost> cost;
  Index horizon;
  Limits limits;
  DdpOptions options;
};

Rows<const double> guess_of(const std::optional<Array<double>>& controls, Index which,
                            Index horizon) {
  if (!controls) return {};
  const Rows<const double> all = rows_of(*controls);
  return controls->ndim() == 3 ? all.slice({which * horizon, (which + 1) * horizon}) : all;
}

// Python has checked that a guess for each start has the horizon's length.
std::vector<std::optional<Plan>> solve(const Planner& planner, const Array<double>& starts,
                                       const std::optional<Array<double>>& controls) {
  const Rows<const double> rows = rows_of(starts);
  const Dimensions dimensions = planner.dynamics->dimensions();
  require_memory(static_cast<double>(rows.rows) * static_cast<double>(planner.horizon) *
                     static_cast<double>((2 * dimensions.controls + 1) * dimensions.width()) *
                     sizeof(double),
                 "The plans", "Shorten the horizon, or give fewer starts at a time.");
  std::vector<std::optional<Plan>> plans(rows.rows);
  const bool concurrent =
      planner.dynamics->traits().concurrent && planner.cost->traits().concurrent;
  without_gil([&] {
    shared_pool().run_pieces(
        rows.rows, concurrent ? 1 : std::max<Index>(rows.rows, 1), [&](Range some) {
          for (Index i = some.begin; i < some.end; ++i) {
            plans[i] = ddp(*planner.dynamics, *planner.cost, rows.slice({i, i + 1}).flat(),
                           planner.horizon, shared_pool(), planner.limits,
                           guess_of(controls, i, planner.horizon), planner.options);
          }
        });
  });
  return plans;
}

class SharedMpc {
 public:
  explicit SharedMpc(const Planner& planner)
      : planner_(planner),
        mpc_(*planner.dynamics, *planner.cost, planner.horizon, planner.limits,
             planner.options.iterations) {}

  py::array control(py::handle state) {
    const Array<double> x = numbers(state, "state");
    const Turns::Turn turn(turns_);
    std::span<const double> u;
    without_gil([&] { u = mpc_(flat(x), shared_pool()); });
    return to_array(u, {std::ssize(u)});
  }
  // The cost is this controller's own copy.
  void set_goal(QuadraticCost& cost, const Array<double>& goal) {
    const Turns::Turn turn(turns_);
    cost.set_goal(rows_of(goal));
  }
  void reset(const std::optional<Array<double>>& controls) {
    const Turns::Turn turn(turns_);
    mpc_.reset(controls ? rows_of(*controls) : Rows<const double>());
  }
  Plan plan() {
    const Turns::Turn turn(turns_);
    return mpc_.plan();
  }

 private:
  Planner planner_;
  Mpc mpc_;
  Turns turns_;
};

// Python has stacked the matrices: each has one step, or else all of them. The costs end with the
// terminal one.
py::tuple lqr(Index n, Index m, std::optional<Index> horizon, const Array<double>& jacobians,
              const Array<double>& offsets, const Array<double>& hessians,
              const Array<double>& gradients) {
  const Index steps = horizon.value_or(1);
  Expansion problem({n, m}, steps, jacobians.shape(0) == 1, hessians.shape(0) == 2);
  const auto fill = [](Table<double>& table, Rows<const double> given, bool ends_apart) {
    const Index last = given.rows - 1;
    for (Index row = 0; row < table.rows(); ++row) {
      const Index source =
          ends_apart && row + 1 == table.rows() ? last : std::min(row, last - (ends_apart ? 1 : 0));
      copy_row(given[source], given.columns, table[row]);
    }
  };
  problem.offsets.resize(offsets.size() > 0 ? steps : 0);
  fill(problem.jacobians, rows_of(jacobians), false);
  fill(problem.offsets, rows_of(offsets), false);
  fill(problem.hessians, rows_of(hessians), false);
  fill(problem.gradients, rows_of(gradients), true);
  Regulator result;
  without_gil(
      [&] { result = horizon ? finite_lqr(problem) : infinite_lqr(problem, shared_pool()); });
  const auto all = [](const Table<double>& table) {
    return columns_of(table.view(), {0, table.columns()});
  };
  return py::make_tuple(all(result.gain), all(result.feedforward), all(result.cost_to_go),
                        all(result.slope));
}

}  // namespace

void bind_control(py::module_& module) {
  py::class_<Plan>(module, "Plan")
      .def_readonly("cost", &Plan::cost)
      .def_readonly("iterations", &Plan::iterations)
      .def_readonly("model_steps", &Plan::model_steps)
      .def_property_readonly("stop", [](const Plan& plan) { return static_cast<int>(plan.stop); })
      .def("states",
           [](const Plan& plan) {
             return columns_of(plan.points.view(), {0, plan.dimensions.states});
           })
      .def("controls",
           [](const Plan& plan) {
             return columns_of(plan.points.slice({0, plan.horizon()}),
                               {plan.dimensions.states, plan.dimensions.size()});
           })
      .def("gains", [](const Plan& plan) {
        return columns_of(plan.feedback.gains.view(), {0, plan.dimensions.states});
      });

  py::class_<Planner>(module, "Planner")
      .def(py::init([](std::shared_ptr<const Dynamics> dynamics, std::shared_ptr<const Cost> cost,
                       Index horizon, Bounds low, Bounds high, Index iterations, double tolerance) {
        return Planner{std::move(dynamics),
                       std::move(cost),
                       horizon,
                       {std::move(low), std::move(high)},
                       {iterations, tolerance}};
      }))
      .def("solve", &solve)
      .def("policy", [](const Planner& planner, const Plan& plan, double temperature) {
        return plan.policy(temperature, planner.limits,
                           dynamic_cast<const Physics*>(planner.dynamics.get()));
      });

  py::class_<SharedMpc>(module, "Mpc")
      .def(py::init<const Planner&>())
      .def("control", &SharedMpc::control)
      .def("set_goal", &SharedMpc::set_goal)
      .def("reset", &SharedMpc::reset)
      .def("plan", &SharedMpc::plan);

  module.def("lqr", &lqr);
}

}  // namespace policysearch::bindings
