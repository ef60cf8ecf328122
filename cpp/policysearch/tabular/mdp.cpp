#include "policysearch/tabular/mdp.hpp"

#include <cmath>
#include <numeric>

#include "policysearch/base/error.hpp"
#include "policysearch/base/linear_algebra.hpp"
#include "policysearch/base/random.hpp"
#include "policysearch/base/statistics.hpp"

namespace policysearch {
namespace {

constexpr double kRounding = 1e-6;  // of probabilities that were worked out in single precision
// Policies get more room, so that their gradient can be checked by differences.
constexpr double kPolicySlack = 1e-3;

double total(std::span<const double> values) { return std::reduce(values.begin(), values.end()); }

Table<double> copy_of(Rows<const double> rows) {
  Table<double> table(rows.rows, rows.columns);
  std::ranges::copy(rows.flat(), table[0]);
  return table;
}

// Marks all states that `linked(marked, other)` leads to from those marked already.
void spread(std::vector<bool>& marked, const auto& linked) {
  std::vector<Index> open;
  for (Index state = 0; state < std::ssize(marked); ++state) {
    if (marked[state]) open.push_back(state);
  }
  while (!open.empty()) {
    const Index state = open.back();
    open.pop_back();
    for (Index other = 0; other < std::ssize(marked); ++other) {
      if (marked[other] || !linked(state, other)) continue;
      marked[other] = true;
      open.push_back(other);
    }
  }
}

// Solves (I - γ matrix) x = right.
void solve_discounted(Table<double>& matrix, double gamma, std::span<double> right,
                      ThreadPool& pool) {
  for (double& value : matrix.flat()) value *= -gamma;
  for (Index state = 0; state < matrix.rows(); ++state) matrix[state][state] += 1;
  solve_in_place(matrix.view(), right, pool);
  if (!all_finite(right)) {
    fail<NumericalError>(
        "Episodes are too long, or rewards too large, for double precision. Lower gamma.");
  }
}

class MdpEnvironment final : public SerialEnvironment {
 public:
  MdpEnvironment(const Spaces& spaces, std::shared_ptr<const Mdp> mdp, Index count)
      : SerialEnvironment(spaces, count, 0),
        mdp_(std::move(mdp)),
        states_(count),
        random_(count, Random(0, Purpose::kDynamics)) {}

 private:
  // The number of probabilities, if the draw falls in the mass that they lack.
  Index draw(Index index, const double* probabilities, bool may_end) {
    double left = random_[index].uniform();
    Index last = 0;
    for (Index state = 0; state < mdp_->states(); ++state) {
      if (probabilities[state] == 0) continue;
      left -= probabilities[last = state];
      if (left < 0) return state;
    }
    return may_end && left > kRounding ? mdp_->states() : last;
  }

  void reset_one(Index index, std::optional<std::uint32_t> seed, double* observation) override {
    if (seed) random_[index] = Random(*seed, Purpose::kDynamics);
    states_[index] = draw(index, mdp_->start().data(), false);
    *observation = static_cast<double>(states_[index]);
  }

  Result step_one(Index index, const double* action, double* observation) override {
    const Index row = states_[index] * mdp_->actions() + static_cast<Index>(*action);
    const double* probabilities = mdp_->transitions()[row];
    const Index next = draw(index, probabilities, true);
    const bool ended = next == mdp_->states() || probabilities[next] == 0;
    if (!ended) states_[index] = next;
    *observation = static_cast<double>(states_[index]);
    return {mdp_->rewards().data[row], ended, false};
  }

  std::shared_ptr<const Mdp> mdp_;
  std::vector<Index> states_;
  std::vector<Random> random_;
};

}  // namespace

void Mdp::require_size(Index states, Index actions) {
  if (states < 1 || actions < 1) fail("An MDP needs at least one state and one action.");
  const double size = std::pow(states, 2) * static_cast<double>(actions);
  if (size > kMaxSize) {
    fail("An MDP with ", states, " states and ", actions, " actions has ", size,
         " transitions, and the limit is ", kMaxSize,
         ". Estimate its values with tabular.predict, or learn with QLearning.");
  }
  require_memory(3 * size * sizeof(double), "This MDP", "Use tabular.predict or QLearning.");
}

Mdp::Mdp(Rows<const double> transitions, Rows<const double> rewards, std::span<const double> start)
    : transitions_(copy_of(transitions)),
      rewards_(copy_of(rewards)),
      start_(start.begin(), start.end()) {
  if (!all_finite(rewards.flat())) fail("The rewards must be finite.");
  if (std::ranges::min(start) < 0 || !(std::abs(total(start) - 1) <= kRounding)) {
    fail("The start probabilities must be at least 0 and sum to 1, but sum to ", total(start), ".");
  }
  for (Index row = 0; row < transitions.rows; ++row) {
    const std::span<const double> next = transitions.slice({row, row + 1}).flat();
    if (std::ranges::min(next) < 0 || !(total(next) <= 1 + kRounding)) {
      fail("The transitions from state ", row / actions(), " under action ", row % actions(),
           " must be at least 0 and sum to at most 1, but the least is ", std::ranges::min(next),
           " and the sum is ", total(next), ".");
    }
    ends_.push_back(total(next) < 1 - kRounding);
  }
}

void Mdp::check(Rows<const double> pi, double gamma) const {
  if (!(gamma >= 0 && gamma <= 1)) fail("gamma must be from 0 to 1, but is ", gamma, ".");
  for (Index state = 0; state < states(); ++state) {
    const std::span<const double> row = pi.slice({state, state + 1}).flat();
    if (std::ranges::min(row) < -kPolicySlack || !(std::abs(total(row) - 1) <= kPolicySlack)) {
      fail("The policy's probabilities in state ", state,
           " must be at least 0 and sum to 1, but are ",
           join(row.first(std::min<Index>(actions(), 8))), ".");
    }
  }
}

// P(s, s') = Σₐ π(a | s) p(s' | s, a)
Table<double> Mdp::chain(Rows<const double> pi, ThreadPool& pool) const {
  Table<double> chain(states(), states());
  pool.run_pieces(states(), ceil_div(1 << 16, states() * actions()), [&](Range rows) {
    for (Index row = rows.begin * actions(); row < rows.end * actions(); ++row) {
      double* target = chain[row / actions()];
      const double weight = pi.data[row];
      for (Index next = 0; next < states(); ++next)
        target[next] += weight * transitions_[row][next];
    }
  });
  return chain;
}

void Mdp::require_endings(Rows<const double> pi, Rows<const double> chain,
                          const std::vector<bool>& among) const {
  std::vector<bool> ending(states());
  for (Index row = 0; row < states() * actions(); ++row) {
    if (ends_[row] && pi.data[row] > 0) ending[row / actions()] = true;
  }
  spread(ending, [&](Index state, Index before) { return chain[before][state] > 0; });
  for (Index state = 0; state < states(); ++state) {
    if (!among[state] || ending[state]) continue;
    fail("Under this policy an episode never ends from state ", state,
         ", so with gamma=1 its sums have no limit. Use a gamma below 1, or let that state end the "
         "episode, with transitions that sum to less than 1.");
  }
}

std::vector<double> Mdp::values(Rows<const double> pi, double gamma, ThreadPool& pool) const {
  check(pi, gamma);
  Table<double> matrix = chain(pi, pool);
  if (gamma == 1) require_endings(pi, matrix.view(), std::vector<bool>(states(), true));
  std::vector<double> values(states());
  for (Index row = 0; row < states() * actions(); ++row) {
    values[row / actions()] += pi.data[row] * rewards().data[row];
  }
  solve_discounted(matrix, gamma, values, pool);
  return values;
}

std::vector<double> Mdp::action_values(Rows<const double> pi, double gamma,
                                       ThreadPool& pool) const {
  const std::vector<double> later = values(pi, gamma, pool);
  std::vector<double> q(states() * actions());
  for (Index row = 0; row < std::ssize(q); ++row) {
    q[row] = rewards().data[row] + gamma * dot(transitions_.slice({row, row + 1}).flat(), later);
  }
  return q;
}

std::vector<double> Mdp::visits(Rows<const double> pi, double gamma, ThreadPool& pool) const {
  check(pi, gamma);
  Table<double> matrix = chain(pi, pool);
  // States that are never reached have no visits, whatever would happen there.
  std::vector<bool> reached(start_.begin(), start_.end());
  spread(reached, [&](Index state, Index next) { return matrix[state][next] != 0; });
  if (gamma == 1) require_endings(pi, matrix.view(), reached);
  for (Index state = 0; state < states(); ++state) {
    if (!reached[state]) std::fill_n(matrix[state], states(), 0);
  }
  pool.run_pieces(states(), kMaxLanes, [&](Range rows) {
    for (Index j = 0; j < rows.end; ++j) {
      for (Index i = std::max(j, rows.begin); i < rows.end; ++i)
        std::swap(matrix[i][j], matrix[j][i]);
    }
  });
  std::vector<double> visits = start_;
  solve_discounted(matrix, gamma, visits, pool);
  return visits;
}

std::vector<double> Mdp::distribution(Rows<const double> pi, double gamma, ThreadPool& pool) const {
  std::vector<double> shares = visits(pi, gamma, pool);
  for (const double all = total(shares); double& share : shares) share /= all;
  return shares;
}

std::vector<double> Mdp::gradient(Rows<const double> pi, double gamma, ThreadPool& pool) const {
  std::vector<double> gradient = action_values(pi, gamma, pool);
  const std::vector<double> eta = visits(pi, gamma, pool);
  for (Index row = 0; row < std::ssize(gradient); ++row) gradient[row] *= eta[row / actions()];
  return gradient;
}

Problem mdp_problem(const std::shared_ptr<const Mdp>& mdp) {
  const Spaces spaces{Space::discrete(mdp->states()), Space::discrete(mdp->actions())};
  return {spaces, [=](Index count) { return std::make_unique<MdpEnvironment>(spaces, mdp, count); },
          std::nullopt};
}

}  // namespace policysearch
