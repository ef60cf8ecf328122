#include "policysearch/estimate/returns.hpp"

#include <limits>

namespace policysearch {
namespace {

// sums[t] = term(t) + decay · sums[t + 1] within each episode. `term` takes a flat index.
template <class Term>
void sum_backward(Rows<const std::uint8_t> outcomes, double decay, Rows<double> sums,
                  const Term& term) {
  const Index width = sums.columns;
  const std::uint8_t* ends = outcomes.data;
  double* __restrict out = sums.data;
  if (sums.rows == 0) return;
  if (width == 1) {  // the running sum stays in a register
    double later = 0;
    for (Index t = sums.rows - 1; t >= 0; --t) {
      out[t] = later = term(t) + (ends[t] == kRunning ? decay * later : 0);
    }
    return;
  }
  const Index last = (sums.rows - 1) * width;
  for (Index at = last; at < last + width; ++at) out[at] = term(at);
  for (Index first = last - width; first >= 0; first -= width) {
#pragma GCC ivdep
    for (Index at = first; at < first + width; ++at) {
      const double later = out[at + width];
      out[at] = term(at) + decay * (ends[at] == kRunning ? later : 0);
    }
  }
}

}  // namespace

void discounted_returns(Rows<const double> rewards, Rows<const std::uint8_t> outcomes, double gamma,
                        Rows<double> returns) {
  sum_backward(outcomes, gamma, returns, [=](Index at) { return rewards.data[at]; });
}

void discounts_within(std::span<const Range> episodes, double gamma,
                      std::vector<double>& discounts) {
  discounts.resize(episodes.back().end);
  for (const Range episode : episodes) {
    double discount = 1;
    for (Index t = episode.begin; t < episode.end; ++t) {
      discounts[t] = discount;
      discount = discount > 1e-20 ? discount * gamma : 0;  // subnormal numbers are slow
    }
  }
}

void generalized_advantages(Rows<const double> rewards, Rows<const double> values,
                            Rows<const double> next_values, Rows<const std::uint8_t> outcomes,
                            double gamma, double lambda, Rows<double> advantages) {
  sum_backward(outcomes, gamma * lambda, advantages, [=](Index at) {
    const double next_value = next_values.data[at];
    const bool terminated = (outcomes.data[at] & kTerminated) != 0;
    return rewards.data[at] + gamma * (terminated ? 0 : next_value) - values.data[at];
  });
}

void AdvantageEstimate::compute(const Transitions& batch, const Critic& critic, double gamma,
                                double lambda, ThreadPool& pool) {
  const Index size = batch.size();
  for (Table<double>* table : {&advantages, &targets, &values_, &next_values_}) table->resize(size);
  critic.values(batch.observations.view(), values_.flat(), pool);

  // A step's next value is the next row's value, except where the episode was cut.
  std::copy(values_[1], values_[size], next_values_[0]);
  cuts_.clear();
  for (Index row = 0; row < size; ++row) {
    if (*batch.outcomes[row] == kTruncated) cuts_.push_back(row);
  }
  gather_rows(batch.next_observations.view(), cuts_, cut_observations_);
  cut_values_.resize(std::ssize(cuts_));
  critic.values(cut_observations_.view(), cut_values_.flat(), pool);
  for (Index cut = 0; cut < std::ssize(cuts_); ++cut) *next_values_[cuts_[cut]] = *cut_values_[cut];

  generalized_advantages(batch.rewards.view(), values_.view(), next_values_.view(),
                         batch.outcomes.view(), gamma, lambda, advantages.view());
  std::ranges::transform(values_.flat(), advantages.flat(), targets[0], std::plus());
}

double explained_variance(std::span<const double> errors, std::span<const double> targets) {
  const Moments spread(targets);
  if (spread.spread() == 0) return std::numeric_limits<double>::quiet_NaN();
  return 1 - Moments(errors).variance() / spread.variance();
}

}  // namespace policysearch
