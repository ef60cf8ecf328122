// Minimises x'Hx / 2 + g'x within bounds, by projected Newton steps (Bertsekas 1982).
#pragma once

#include "policysearch/base/small_matrix.hpp"

namespace policysearch {

struct BoxQp {
  Rows<const double> hessian;  // its rows may be longer than they are many
  const double* gradient;
  const double* low;
  const double* high;

  // Improves the guess in `x`, and marks what no bound holds back. False if the Hessian of those is
  // not positive definite.
  bool solve(double* x, std::uint8_t* free) const;

 private:
  double slope(const double* x, Index i) const;
  double value(const double* x) const;
};

}  // namespace policysearch
