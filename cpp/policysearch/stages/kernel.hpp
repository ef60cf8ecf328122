// The squared-exponential kernel, which GPs, local regression and RBF policies share.
#pragma once

#include "policysearch/stages/stage.hpp"

namespace policysearch {

// k(x, c) = exp(-Σₖ precisionₖ (xₖ - cₖ)² / 2). Centres and points are one to a column.
struct Kernel {
  Rows<const double> centres;
  const double* precisions;
};

// A row of `values` for each of the chosen centres, over as many points as that is wide. Values
// stop falling at 1e-150, so that none is ever subnormal.
void fill_kernel(const Kernel& kernel, Range chosen, Rows<const double> points,
                 Rows<double> values);

// Σᵢ pullsᵢ ∂ log k(x, cᵢ) / ∂x, with a row of pulls for each centre and of slopes for each input.
void sum_kernel_slopes(const Kernel& kernel, Rows<const double> pulls, Rows<const double> points,
                       Rows<double> slopes);

// Outputs of the form Σᵢ wᵢ k(x, cᵢ), each with its own row of precisions and of weights.
struct KernelSums {
  Rows<const double> centres;
  Rows<const double> precisions;
  Rows<const double> weights;
  Index count;
  // For each output, what takes the place of w wᵀ in its square: see pack_square.
  std::span<const Table<double>> squares = {};
  // The centres and weights are the parameters, and the outputs have the same precisions.
  bool learns = false;
};

// w wᵀ - scale · RᵀR, laid out for the moments: one triangle, in the order that it is read.
Table<double> pack_square(const double* weights, double scale, Rows<const double> root, Index count,
                          ThreadPool& pool);

// Exact moments (Deisenroth, Fox and Rasmussen 2015).
Response kernel_moments(const KernelSums& sums, const Belief& input, const Tracing& tracing);

}  // namespace policysearch
