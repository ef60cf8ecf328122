// The linear-quadratic regulator. It takes an Expansion about the origin.
#pragma once

#include "policysearch/control/riccati.hpp"

namespace policysearch {

// u = feedforward - gain · x, and the cost to go is x' cost_to_go x / 2 + slope · x + a constant.
// Matrices are one to a row, for each step.
struct Regulator {
  Table<double> gain;
  Table<double> feedforward;
  Table<double> cost_to_go;
  Table<double> slope;
};

Regulator finite_lqr(const Expansion& problem);
// The stabilising solution, when the problem's first step goes on for ever.
Regulator infinite_lqr(const Expansion& problem, ThreadPool& pool);

}  // namespace policysearch
