// Forward-mode derivatives: a packet of values with their slopes along one direction. A dual of
// duals gives second derivatives. Private: it includes Eigen.
#pragma once

#include "policysearch/base/doubles.hpp"

namespace policysearch::simd {

template <class T>
struct Dual {
  T value;
  T slope;

  Dual() = default;
  Dual(T at, T along) : value(at), slope(along) {}
  Dual(double constant) : value(constant), slope(0.0) {}

  friend Dual operator+(const Dual& a, const Dual& b) {
    return {a.value + b.value, a.slope + b.slope};
  }
  friend Dual operator-(const Dual& a, const Dual& b) {
    return {a.value - b.value, a.slope - b.slope};
  }
  friend Dual operator-(const Dual& a) { return {-a.value, -a.slope}; }
  friend Dual operator*(const Dual& a, const Dual& b) {
    return {a.value * b.value, a.slope * b.value + a.value * b.slope};
  }
  friend Dual operator*(const Dual& a, double b) { return {a.value * b, a.slope * b}; }
  friend Dual operator*(double a, const Dual& b) { return b * a; }
  friend Dual operator/(const Dual& a, const Dual& b) {
    const T ratio = a.value / b.value;
    return {ratio, (a.slope - ratio * b.slope) / b.value};
  }

  friend DoubleMask operator<(const Dual& a, const Dual& b) { return a.value < b.value; }
  friend DoubleMask operator<=(const Dual& a, const Dual& b) { return a.value <= b.value; }
  friend DoubleMask operator>(const Dual& a, const Dual& b) { return b < a; }
  friend DoubleMask operator>=(const Dual& a, const Dual& b) { return b <= a; }
  friend DoubleMask operator==(const Dual& a, const Dual& b) { return a.value == b.value; }

  friend Dual select(DoubleMask mask, const Dual& yes, const Dual& no) {
    return {select(mask, yes.value, no.value), select(mask, yes.slope, no.slope)};
  }
  // At a tie, the slope is that of the first.
  friend Dual min(const Dual& a, const Dual& b) { return select(b < a, b, a); }
  friend Dual max(const Dual& a, const Dual& b) { return select(a < b, b, a); }
  friend Dual clamp(const Dual& x, const Dual& low, const Dual& high) {
    return min(max(x, low), high);
  }

  friend Dual floor(const Dual& x) { return {floor(x.value), 0.0}; }
  friend Dual sin(const Dual& x) { return {sin(x.value), cos(x.value) * x.slope}; }
  friend Dual cos(const Dual& x) { return {cos(x.value), -sin(x.value) * x.slope}; }
  friend Dual exp(const Dual& x) {
    const T power = exp(x.value);
    return {power, power * x.slope};
  }
  friend Dual sqrt(const Dual& x) {
    const T root = sqrt(x.value);
    return {root, 0.5 * x.slope / root};
  }
};

}  // namespace policysearch::simd
