#include "policysearch/guided/importance.hpp"

#include <cmath>
#include <vector>

namespace policysearch {

double importance_sampled_return(Rows<const float> log_probs, Rows<const double> log_q,
                                 Rows<const double> rewards, double regularizer,
                                 Rows<double> slopes) {
  const Index count = rewards.rows;
  std::vector<double> log_pi(count);
  std::vector<double> weights(count);
  double objective = 0;
  for (Index t = 0; t < rewards.columns; ++t) {
    for (Index i = 0; i < count; ++i) weights[i] = (log_pi[i] += log_probs[i][t]) - log_q[i][t];
    const double largest = std::ranges::max(weights);
    double total = 0;
    double estimate = 0;
    for (double& weight : weights) total += weight = std::exp(weight - largest);
    for (Index i = 0; i < count; ++i) estimate += (weights[i] /= total) * rewards[i][t];
    for (Index i = 0; i < count; ++i)
      slopes[i][t] = weights[i] * (rewards[i][t] - estimate + regularizer);
    objective += estimate + regularizer * (largest + std::log(total));
  }
  // An action is part of the weight of every later step.
  for (Index i = 0; i < count; ++i) {
    for (Index t = rewards.columns - 2; t >= 0; --t) slopes[i][t] += slopes[i][t + 1];
  }
  return objective;
}

}  // namespace policysearch
