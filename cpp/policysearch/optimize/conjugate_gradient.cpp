#include "policysearch/optimize/conjugate_gradient.hpp"

#include <utility>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/linear_algebra.hpp"

namespace policysearch {

std::vector<double> conjugate_gradient(LinearMap a, double damping, std::span<const double> b,
                                       Index iterations) {
  std::vector<double> x(b.size());
  std::vector<double> residual(b.begin(), b.end());
  std::vector<double> direction = residual;
  std::vector<double> image(b.size());
  double squares = dot(residual, residual);
  const double enough = 1e-12 * squares;  // products in single precision allow no better
  for (Index iteration = 0; iteration < iterations && squares > enough; ++iteration) {
    poll_interrupt();
    a(direction, image);
    for (std::size_t i = 0; i < x.size(); ++i) image[i] += damping * direction[i];
    const double curvature = dot(direction, image);
    if (!(curvature > 0)) break;
    const double step = squares / curvature;
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] += step * direction[i];
      residual[i] -= step * image[i];
    }
    const double previous = std::exchange(squares, dot(residual, residual));
    for (std::size_t i = 0; i < x.size(); ++i) {
      direction[i] = residual[i] + squares / previous * direction[i];
    }
  }
  return x;
}

}  // namespace policysearch
