// Reverse-mode derivatives of scalar arithmetic. Heavy kernels stay off the tape: they give their
// results' slopes through `depend`, or leave a rule that runs on the way back.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include "policysearch/base/view.hpp"

namespace policysearch {

class Tape;

// With no tape it is a constant, and arithmetic on constants records nothing.
struct Var {
  double value;
  Tape* tape = nullptr;
  std::int32_t node = 0;

  Var(double constant = 0) : value(constant) {}
};

class Tape {
 public:
  void clear() {
    nodes_ = 0;
    edges_.clear();
    rules_.clear();
  }

  // Variables that are made in a row have their adjoints in a row.
  Var variable(double value) {
    Var made(value);
    made.tape = this;
    made.node = nodes_++;
    return made;
  }
  void link(const Var& result, const Var& input, double slope) {
    edges_.push_back({input.node, result.node, slope});
  }
  // The rule runs once all that is recorded after this call has been reversed.
  void on_reverse(std::function<void()> rule) {
    rules_.push_back({edges_.size(), std::move(rule)});
  }

  void reverse(const Var& result) {
    adjoints_.assign(nodes_ + 1, 0);
    adjoint(result) = 1;
    std::size_t left = edges_.size();
    const auto reverse_to = [&](std::size_t first) {
      for (; left > first; --left) {
        const Edge& edge = edges_[left - 1];
        adjoints_[edge.input] += edge.slope * adjoints_[edge.result];
      }
    };
    for (auto rule = rules_.rbegin(); rule != rules_.rend(); ++rule) {
      reverse_to(rule->edges_before);
      rule->run();
    }
    reverse_to(0);
  }
  // Constants share one that nothing reads.
  double& adjoint(const Var& of) { return adjoints_[of.tape != nullptr ? of.node : nodes_]; }

 private:
  struct Edge {
    std::int32_t input;
    std::int32_t result;
    double slope;
  };
  struct Rule {
    std::size_t edges_before;
    std::function<void()> run;
  };

  std::int32_t nodes_ = 0;
  std::vector<Edge> edges_;
  std::vector<Rule> rules_;
  std::vector<double> adjoints_;
};

// For a result that nothing has used yet.
inline void depend(Var& result, const Var& input, double slope) {
  if (input.tape == nullptr || slope == 0) return;
  if (result.tape == nullptr) result = input.tape->variable(result.value);
  input.tape->link(result, input, slope);
}

inline Var derived(double value, const Var& a, double by_a, const Var& b = {}, double by_b = 0) {
  Var result(value);
  depend(result, a, by_a);
  depend(result, b, by_b);
  return result;
}

inline Var operator+(const Var& a, const Var& b) { return derived(a.value + b.value, a, 1, b, 1); }
inline Var operator-(const Var& a, const Var& b) { return derived(a.value - b.value, a, 1, b, -1); }
inline Var operator*(const Var& a, const Var& b) {
  return derived(a.value * b.value, a, b.value, b, a.value);
}
inline Var operator/(const Var& a, const Var& b) {
  const double ratio = a.value / b.value;
  return derived(ratio, a, 1 / b.value, b, -ratio / b.value);
}
inline Var exp(const Var& x) {
  const double power = std::exp(x.value);
  return derived(power, x, power);
}
inline Var sqrt(const Var& x) {
  const double root = std::sqrt(x.value);
  return derived(root, x, 0.5 / root);
}
inline Var sin(const Var& x) { return derived(std::sin(x.value), x, std::cos(x.value)); }
inline Var cos(const Var& x) { return derived(std::cos(x.value), x, -std::sin(x.value)); }

// Σ a(k) b(k), as one node. Neither function may record.
Var sum_of_products(Index count, const auto& a, const auto& b) {
  Var total;
  for (Index k = 0; k < count; ++k) {
    const Var& left = a(k);
    const Var& right = b(k);
    total.value += left.value * right.value;
    depend(total, left, right.value);
    depend(total, right, left.value);
  }
  return total;
}

}  // namespace policysearch
