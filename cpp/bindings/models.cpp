// Dynamics and costs: the core's, and Python functions as the core's.
#include "bindings/python.hpp"
#include "policysearch/base/error.hpp"
#include "policysearch/control/linear_quadratic.hpp"

namespace policysearch::bindings {
namespace {

// A function of the user's, and perhaps another for its derivatives.
struct Functions {
  std::shared_ptr<py::object> value;
  std::shared_ptr<py::object> derivatives;

  explicit Functions(const py::tuple& pair) : value(hold(pair[0])), derivatives(hold(pair[1])) {}
};

// The arguments are copies, which the function may change or keep.
py::object call_at(const py::object& function, Dimensions dimensions, const double* point,
                   bool terminal = false) {
  const Array<double> x(dimensions.states, point);
  return terminal ? function(x)
                  : function(x, Array<double>(dimensions.controls, point + dimensions.states));
}

// Writes `rows` rows of `columns` numbers. Axes of length 1 may be there or not.
void take(py::handle value, std::string_view name, Index rows, Index columns, Rows<double> target) {
  const Array<double> array = numbers(value, name);
  const bool fits = rows == 1 || columns == 1 || (array.ndim() == 2 && array.shape(0) == rows);
  if (array.size() != rows * columns || !fits) {
    fail("The ", name, " must have shape ",
         rows == 1 ? message("(", columns, ",)") : message("(", rows, ", ", columns, ")"),
         ", but has ", shape_text({array.shape(), static_cast<std::size_t>(array.ndim())}), ".");
  }
  for (Index row = 0; row < rows; ++row)
    copy_row(array.data() + row * columns, columns, target[row]);
}

Rows<double> corner(Rows<double> matrix, Index row, Index column) {
  return {matrix[row] + column, 0, matrix.columns};
}

py::tuple parts(const py::object& result, std::size_t count, std::string_view contents) {
  if ((!py::isinstance<py::tuple>(result) && !py::isinstance<py::list>(result)) ||
      py::len(result) != count) {
    fail("The function for derivatives must return ", contents, ".");
  }
  return result;
}

// The derivatives of some outputs by x and by u, into the rows of one point.
void take_jacobians(const py::object& result, Dimensions dimensions, Rows<double> rows) {
  const py::tuple pair = parts(result, 2, "the two Jacobians, by x and by u");
  take(pair[0], "Jacobian by x", rows.rows, dimensions.states, rows);
  take(pair[1], "Jacobian by u", rows.rows, dimensions.controls,
       corner(rows, 0, dimensions.states));
}

class PythonDynamics final : public Dynamics {
 public:
  PythonDynamics(Dimensions dimensions, const py::tuple& functions)
      : Dynamics(dimensions, {.concurrent = false}), functions_(functions) {}

  void step(Rows<const double> points, Rows<double> next) const override {
    const py::gil_scoped_acquire gil;
    for (Index row = 0; row < points.rows; ++row) {
      take(call_at(*functions_.value, dimensions(), points[row]), "next state from the dynamics", 1,
           dimensions().states, corner(next, row, 0));
    }
  }

  void linearize(Rows<const double> points, Rows<double> jacobians) const override {
    const py::gil_scoped_acquire gil;
    if (functions_.derivatives->is_none()) return Dynamics::linearize(points, jacobians);
    for (Index row = 0; row < points.rows; ++row) {
      take_jacobians(call_at(*functions_.derivatives, dimensions(), points[row]), dimensions(),
                     jacobians.slice(Range{0, jacobians.rows}.piece(row, dimensions().states)));
    }
  }

 private:
  Functions functions_;
};

// The running and the terminal part of a cost.
class Stages {
 protected:
  Stages(const py::tuple& running, const py::tuple& terminal)
      : running_(running), terminal_(terminal) {}
  const Functions& of(const Stretch& stretch) const {
    return stretch.terminal ? terminal_ : running_;
  }

 private:
  Functions running_;
  Functions terminal_;
};

class PythonCost final : public Cost, Stages {
 public:
  PythonCost(Dimensions dimensions, const py::tuple& running, const py::tuple& terminal)
      : Cost(dimensions, {.concurrent = false}), Stages(running, terminal) {}

  void evaluate(const Stretch& stretch, double* values) const override {
    const py::gil_scoped_acquire gil;
    const py::object& function = *of(stretch).value;
    std::fill_n(values, stretch.points.rows, 0);
    for (Index row = 0; !function.is_none() && row < stretch.points.rows; ++row) {
      take(call_at(function, dimensions(), stretch.points[row], stretch.terminal), "cost", 1, 1,
           {values + row, 1, 1});
    }
  }

  void expand(const Stretch& stretch, Rows<double> gradients,
              Rows<double> hessians) const override {
    const py::gil_scoped_acquire gil;
    const py::object& function = *of(stretch).derivatives;
    if (function.is_none()) return Cost::expand(stretch, gradients, hessians);
    const auto [n, m] = dimensions();
    for (Index row = 0; row < stretch.points.rows; ++row) {
      const py::object result =
          call_at(function, dimensions(), stretch.points[row], stretch.terminal);
      const py::tuple given = stretch.terminal ? parts(result, 2, "(l_x, l_xx)")
                                               : parts(result, 5, "(l_x, l_u, l_xx, l_uu, l_ux)");
      const ScratchRows hessian(n + m, hessians.columns);
      std::ranges::fill(hessian.flat(), 0);
      std::fill_n(gradients[row], gradients.columns, 0);
      take(given[0], "l_x", 1, n, corner(gradients, row, 0));
      take(given[stretch.terminal ? 1 : 2], "l_xx", n, n, hessian);
      if (!stretch.terminal) {
        take(given[1], "l_u", 1, m, corner(gradients, row, n));
        take(given[3], "l_uu", m, m, corner(hessian, n, n));
        take(given[4], "l_ux", m, n, corner(hessian, n, 0));
      }
      mirror_lower(hessian, n + m);
      if (row * (n + m) < hessians.rows) std::ranges::copy(hessian.flat(), hessians[row * (n + m)]);
    }
  }
};

class PythonResidual final : public ResidualCost, Stages {
 public:
  PythonResidual(Dimensions dimensions, const py::tuple& running, const py::tuple& terminal)
      : ResidualCost(dimensions, false), Stages(running, terminal) {}

 private:
  // The first call tells.
  Index count(const Stretch& stretch) const override {
    const py::gil_scoped_acquire gil;
    const py::object& function = *of(stretch).value;
    Index& known = counts_[stretch.terminal ? 1 : 0];
    if (known == 0 && !function.is_none())
      known =
          numbers(call_at(function, dimensions(), stretch.points[0], stretch.terminal), "residual")
              .size();
    return known;
  }

  void residuals(const Stretch& stretch, Rows<double> residuals) const override {
    const py::gil_scoped_acquire gil;
    for (Index row = 0; row < stretch.points.rows; ++row) {
      take(call_at(*of(stretch).value, dimensions(), stretch.points[row], stretch.terminal),
           "residual", 1, count(stretch), corner(residuals, row, 0));
    }
  }

  void linearize(const Stretch& stretch, Rows<double> jacobians) const override {
    const py::gil_scoped_acquire gil;
    const py::object& function = *of(stretch).derivatives;
    if (function.is_none()) return ResidualCost::linearize(stretch, jacobians);
    for (Index row = 0; row < stretch.points.rows; ++row) {
      const py::object result =
          call_at(function, dimensions(), stretch.points[row], stretch.terminal);
      const Rows<double> rows =
          jacobians.slice(Range{0, jacobians.rows}.piece(row, count(stretch)));
      stretch.terminal ? take(result, "Jacobian by x", rows.rows, dimensions().states, rows)
                       : take_jacobians(result, dimensions(), rows);
    }
  }

  mutable std::array<Index, 2> counts_{};  // under the GIL
};

Table<double> point_of(Dimensions dimensions, py::handle x, py::handle u) {
  Table<double> point(1, dimensions.width());
  take(x, "state", 1, dimensions.states, point.view());
  if (!u.is_none())
    take(u, "control", 1, dimensions.controls, corner(point.view(), 0, dimensions.states));
  return point;
}

py::array step_once(const Dynamics& dynamics, py::handle x, py::handle u) {
  Table<double> next(1, dynamics.dimensions().width());
  dynamics.step(point_of(dynamics.dimensions(), x, u).view(), next.view());
  return columns_of(next.view(), {0, dynamics.dimensions().states});
}

py::array jacobian_at(const Dynamics& dynamics, py::handle x, py::handle u, bool by_differences) {
  const Dimensions dimensions = dynamics.dimensions();
  const Table<double> point = point_of(dimensions, x, u);
  Table<double> jacobian(dimensions.states, dimensions.width());
  by_differences ? dynamics.Dynamics::linearize(point.view(), jacobian.view())
                 : dynamics.linearize(point.view(), jacobian.view());
  return columns_of(jacobian.view(), {0, dimensions.size()});
}

double cost_at(const Cost& cost, py::handle x, py::handle u, Index step) {
  double value = 0;
  cost.evaluate({point_of(cost.dimensions(), x, u).view(), step, u.is_none()}, &value);
  return value;
}

// The rows of the Hessian, and then the gradient.
py::array expansion_at(const Cost& cost, py::handle x, py::handle u, bool by_differences) {
  const Index size = cost.dimensions().size();
  const Table<double> point = point_of(cost.dimensions(), x, u);
  const Stretch stretch{point.view(), 0, u.is_none()};
  Table<double> rows(size + 1, point.columns());
  const Rows<double> gradient = rows.slice({size, size + 1});
  by_differences ? cost.Cost::expand(stretch, gradient, rows.slice({0, size}))
                 : cost.expand(stretch, gradient, rows.slice({0, size}));
  return columns_of(rows.view(), {0, size});
}

}  // namespace

void bind_models(py::module_& module) {
  py::classh<Dynamics>(module, "Dynamics")
      .def_static("linear",
                  [](const Array<double>& a, const Array<double>& b,
                     const Array<double>& offset) -> std::shared_ptr<Dynamics> {
                    return std::make_shared<LinearDynamics>(rows_of(a), rows_of(b), flat(offset));
                  })
      .def_static("python",
                  [](Index n, Index m, const py::tuple& functions) -> std::shared_ptr<Dynamics> {
                    return std::make_shared<PythonDynamics>(Dimensions{n, m}, functions);
                  })
      .def_property_readonly("sizes",
                             [](const Dynamics& dynamics) {
                               return std::pair(dynamics.dimensions().states,
                                                dynamics.dimensions().controls);
                             })
      .def("step", &step_once)
      .def("jacobian", &jacobian_at);

  py::classh<Cost>(module, "Cost")
      .def_static("python",
                  [](Index n, Index m, const py::tuple& running, const py::tuple& terminal,
                     bool residual) -> std::shared_ptr<Cost> {
                    if (residual)
                      return std::make_shared<PythonResidual>(Dimensions{n, m}, running, terminal);
                    return std::make_shared<PythonCost>(Dimensions{n, m}, running, terminal);
                  })
      .def_property_readonly("gauss_newton",
                             [](const Cost& cost) { return cost.traits().gauss_newton; })
      .def("value", &cost_at)
      .def("expansion", &expansion_at);

  py::classh<QuadraticCost, Cost>(module, "QuadraticCost")
      .def(
          py::init([](const Array<double>& q, const Array<double>& r, const Array<double>& terminal,
                      const Array<double>& goal, const Array<double>& control_goal) {
            auto cost = std::make_unique<QuadraticCost>(rows_of(q), rows_of(r), rows_of(terminal));
            cost->set_goal(rows_of(goal));
            cost->set_control_goal(flat(control_goal));
            return cost;
          }));

  py::classh<Physics, Dynamics>(module, "Physics")
      .def_property_readonly("cost", &Physics::cost)
      .def_property_readonly("angles", &Physics::angles)
      .def_property_readonly("spaces", &Physics::spaces);
}

}  // namespace policysearch::bindings
