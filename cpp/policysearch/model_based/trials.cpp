#include "policysearch/model_based/trials.hpp"

#include <cmath>
#include <numbers>

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"
#include "policysearch/model_based/closed_loop.hpp"
#include "policysearch/stages/elementary.hpp"

namespace policysearch {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

// Whether a sensor has kept the angle within one turn, so that its jumps are no movement.
bool stays_in_a_turn(Rows<const double> states, Rows<const double> changes, Index angle) {
  double low = HUGE_VAL, high = -HUGE_VAL;
  for (Index i = 0; i < states.rows; ++i) {
    const double from = states[i][angle], to = from + changes[i][angle];
    low = std::min({low, from, to});
    high = std::max({high, from, to});
  }
  return high - low < 1.05 * kTurn;
}

}  // namespace

TrialData::TrialData(const World& world)
    : world_(world),
      firsts_(0, world.states()),
      states_(0, world.states()),
      actions_(0, world.actions()),
      changes_(0, world.states()) {}

void TrialData::add(const Episode& episode) {
  const Table<double>& states = world_.observer() ? episode.states : episode.observations;
  if (states.rows() == 0 || states.columns() != world_.states())
    fail("An episode lacks the state that this agent learns on. Load it with the env that it had.");
  const Moments seen(episode.observations.view());
  firsts_.rows() == 0 ? void(observations_ = seen) : observations_.merge(seen);

  const Index steps = episode.steps(), before = states_.rows();
  firsts_.append(states.slice({0, 1}));
  states_.append(states.slice({0, steps}));
  actions_.append(episode.actions.view());
  changes_.resize(before + steps);
  std::transform(states[1], states[steps + 1], states[0], changes_[before], std::minus());
}

Dataset TrialData::examples() const {
  const Index size = world_.states(), count = states_.rows();
  Circuit circuit(size + world_.actions());
  const Wires state = wires_in({0, size}), action = wires_in({size, circuit.size()});
  const Wires read =
      model_inputs(world_, state, add_circles(circuit, state, world_.state_angles()), action);
  Table<double> lanes, more, inputs(count, std::ssize(read));
  to_lanes(states_.view(), lanes);
  to_lanes(actions_.view(), more);
  lanes.append(more.view());
  Circuit::Trace trace;
  circuit.forward(nullptr, lanes.view(), false, trace);
  gather_rows<double>(trace.values.view(), read, lanes);
  from_lanes(lanes.view(), inputs.view());

  Table<double> changes = changes_;
  for (const Index angle : world_.state_angles()) {
    if (!stays_in_a_turn(states_.view(), changes_.view(), angle)) continue;
    for (Index i = 0; i < count; ++i) changes[i][angle] = std::remainder(changes[i][angle], kTurn);
  }
  return {inputs.view(), changes.view()};
}

Starts TrialData::starts(Index count) const {
  // In spreads of all the states: the doubt about one start, and what counts as far apart.
  constexpr double kDoubt = 0.05, kApart = 0.45;
  // On the variance: a few starts often understate it, and a policy must cope with the tails.
  constexpr double kCaution = 3;
  const Index size = world_.states(), episodes = firsts_.rows();
  Table<double> firsts = firsts_;
  for (Index i = 0; i < episodes; ++i) {
    for (Index k = 0; k < size; ++k)
      firsts[i][k] = firsts_[0][k] + gap(firsts_[i][k], firsts_[0][k], k);
  }
  const Moments begun(firsts.view()), visited(states_.view());
  std::vector<double> spreads(size);
  double shares = 0, varying = 0;
  for (Index k = 0; k < size; ++k) {
    spreads[k] = is_angle(k) ? std::min(visited.spread(k), 1.0) : visited.spread(k);
    if (spreads[k] == 0) continue;
    shares += begun.variance(k) / (spreads[k] * spreads[k]);
    ++varying;
  }
  const bool wide = shares > kApart * kApart * varying;

  Starts starts{wide ? scattered(count, begun, spreads) : Table<double>(1, size),
                Table<double>(size, size)};
  for (Index k = 0; k < size; ++k) {
    starts.covariance[k][k] = kDoubt * kDoubt * spreads[k] * spreads[k];
    if (wide) continue;
    starts.means[0][k] = begun.mean(k);
    starts.covariance[k][k] =
        kCaution * begun.variance(k) + starts.covariance[k][k] / static_cast<double>(episodes);
  }
  return starts;
}

// Each is the state farthest from those before it. Lying outside the range of the real starts
// counts against a state, and soon rules it out.
Table<double> TrialData::scattered(Index count, const Moments& begun,
                                   std::span<const double> spreads) const {
  constexpr double kRange = 2, kPenalty = 10;
  const Index size = world_.states();
  const auto square = [&](double distance, Index k) {
    return spreads[k] > 0 ? std::pow(distance / spreads[k], 2) : 0;
  };
  std::vector<double> nearest(states_.rows(), HUGE_VAL), outside(states_.rows()),
      merits(states_.rows());
  for (Index i = 0; i < states_.rows(); ++i) {
    for (Index k = 0; k < size; ++k) {
      const double beyond =
          std::abs(gap(states_[i][k], begun.mean(k), k)) - kRange * begun.spread(k);
      outside[i] += square(std::max(beyond, 0.0), k);
    }
  }
  Table<double> chosen(0, size);
  chosen.append(firsts_.slice({firsts_.rows() - 1, firsts_.rows()}));
  while (chosen.rows() < std::min(count, states_.rows())) {
    poll_interrupt();
    for (Index i = 0; i < states_.rows(); ++i) {
      double distance = 0;
      for (Index k = 0; k < size; ++k)
        distance += square(gap(states_[i][k], chosen[chosen.rows() - 1][k], k), k);
      nearest[i] = std::min(nearest[i], distance);
      merits[i] = nearest[i] / (1 + kPenalty * outside[i]);
    }
    const Index best = std::ranges::max_element(merits) - merits.begin();
    chosen.append(states_.slice({best, best + 1}));
  }
  return chosen;
}

bool TrialData::is_angle(Index place) const {
  return std::ranges::count(world_.state_angles(), place) > 0;
}

double TrialData::gap(double value, double origin, Index place) const {
  return is_angle(place) ? std::remainder(value - origin, kTurn) : value - origin;
}

}  // namespace policysearch
