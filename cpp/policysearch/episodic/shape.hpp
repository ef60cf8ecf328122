// A covariance, or its Cholesky factor, in one of the forms that a search distribution may have.
#pragma once

#include "policysearch/base/buffer.hpp"
#include "policysearch/base/state.hpp"
#include "policysearch/base/thread_pool.hpp"

namespace policysearch {

enum class Form : std::uint8_t { kIsotropic, kDiagonal, kFull };

class Shape {
 public:
  // `diagonal` times the identity.
  Shape(Form form, Index size, double diagonal = 1);

  Form form() const { return form_; }
  Index size() const { return values_.columns(); }
  double& diagonal(Index i) { return values_[form_ == Form::kFull ? i : 0][i]; }
  double diagonal(Index i) const { return values_[form_ == Form::kFull ? i : 0][i]; }
  // The lower triangle of a full one, or else the diagonal as one row.
  Rows<double> values() { return values_.view(); }
  Rows<const double> values() const { return values_.view(); }

  // this ← keep · this + Σᵢ wᵢ rᵢ rᵢᵀ, as far as the form can hold it.
  void add_scatter(double keep, Rows<const double> rows, std::span<const double> weights,
                   ThreadPool& pool);
  void add_identity(double amount);
  // this ← exp(this), which is positive definite. It is accurate for norms up to about 2.
  void exponentiate(ThreadPool& pool);
  // this ← L, with L Lᵀ = this. False, and spoilt, if it is not positive definite.
  bool factorize(ThreadPool& pool);

 private:
  Form form_;
  Table<double> values_;
};

}  // namespace policysearch
