#include "policysearch/optimize/box_qp.hpp"

namespace policysearch {

double BoxQp::slope(const double* x, Index i) const {
  double total = gradient[i];
  for (Index j = 0; j < hessian.rows; ++j) total += hessian[i][j] * x[j];
  return total;
}

double BoxQp::value(const double* x) const {
  double total = 0;
  for (Index i = 0; i < hessian.rows; ++i) total += x[i] * (slope(x, i) + gradient[i]) / 2;
  return total;
}

bool BoxQp::solve(double* x, std::uint8_t* free) const {
  constexpr int kIterations = 100, kHalvings = 40;
  const Index size = hessian.rows;
  const ScratchRows memory(size + 1, padded(size + 1));
  const Rows<double> system = memory.slice({0, size});  // H, and then the slope
  double* trial = memory[size];
  for (Index i = 0; i < size; ++i) x[i] = std::clamp(x[i], low[i], high[i]);

  bool at_minimum = false;  // over the free variables
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    bool any_free = false;
    for (Index i = 0; i < size; ++i) {
      const double rise = trial[i] = slope(x, i);
      const bool is_free = (x[i] > low[i] || rise < 0) && (x[i] < high[i] || rise > 0);
      at_minimum = at_minimum && is_free == (free[i] != 0);
      any_free = any_free || is_free;
      free[i] = is_free ? 1 : 0;
    }
    if (at_minimum || !any_free) return true;

    std::ranges::fill(system.flat(), 0);
    for (Index i = 0; i < size; ++i) {
      copy_row(hessian[i], size, system[i]);
      system[i][size] = trial[i];
    }
    if (!eliminate(system, 0, free, system)) return false;

    double length = 1;
    for (int halving = 0;; ++halving, length /= 2) {
      if (halving == kHalvings) return true;
      at_minimum = halving == 0;
      for (Index i = 0; i < size; ++i) {
        const double wanted = x[i] - length * system[i][size];
        trial[i] = std::clamp(wanted, low[i], high[i]);
        at_minimum = at_minimum && trial[i] == wanted;
      }
      if (at_minimum || value(trial) < value(x)) break;
    }
    copy_row(trial, size, x);
  }
  return true;
}

}  // namespace policysearch
