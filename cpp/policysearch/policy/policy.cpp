#include "policysearch/policy/policy.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"

namespace policysearch {
namespace {

// Room for a tile's actions in the policy's own units, one sample to a row.
struct OwnActions : Scratch, Rows<float> {
  OwnActions(Index count, Index width)
      : Scratch(count * width), Rows<float>{Scratch::data(), count, width} {}
};

}  // namespace

void PolicyOptions::declare(OptionTable& table) {
  table.add_choice("policy", &kind, kFunctionKinds, "The policy's function of the observation.");
  FunctionOptions::declare(table);
  table.add("initial_std", &initial_std, {1e-6, 1e6},
            "Starting spread of continuous actions, as a share of half their range.");
}

std::shared_ptr<const Policy::Design> Policy::design(Spaces spaces, const PolicyOptions& options) {
  auto distribution = Distribution::over(spaces.action);
  ActionMap action_map(spaces.action);
  return std::make_shared<Design>(
      Design{std::move(spaces), options, std::move(distribution), std::move(action_map)});
}

Policy::Policy(Spaces spaces, const PolicyOptions& options, std::uint64_t seed)
    : design_(design(std::move(spaces), options)),
      approximator_(design_->spaces.observation, distribution().outputs(), options,
                    distribution().parameters()) {
  constexpr double kNearlyNeutral = 0.01;
  approximator_.initialize(Random(seed, Purpose::kPolicyStart), kNearlyNeutral);
  std::fill_n(approximator_.parameters().rbegin(), distribution().parameters(),
              static_cast<float>(std::log(options.initial_std)));
}

Policy Policy::read(const Archive& archive) {
  Spaces spaces;
  PolicyOptions options;
  spaces.persist(archive);
  OptionTable::of(options).persist(archive / "options");
  Policy policy(std::move(spaces), options, 0);
  policy.approximator_.persist(archive);
  return policy;
}

void Policy::persist(const Archive& archive) {
  Design design = *design_;
  design.spaces.persist(archive);
  OptionTable::of(design.options).persist(archive / "options");
  approximator_.persist(archive);
}

Head Policy::head(const Pass& pass) const {
  const Index first = approximator_.function().shape().parameters;
  return {pass.outputs, approximator_.parameters().data() + first, pass.count};
}

template <class Visit>
void Policy::for_each_head(Rows<const double> observations, const Visit& visit) const {
  for (Index tile = 0; tile * kTile < observations.rows; ++tile) {
    const Range rows = Range{0, observations.rows}.piece(tile, kTile);
    Pass pass(approximator_.function(), rows.size());
    approximator_.forward(observations.slice(rows), pass);
    visit(rows, head(pass), ScratchBlock(spaces().action.size()));
  }
}

void Policy::act(Rows<const double> observations, Rows<double> actions) const {
  for_each_head(observations, [&](Range rows, const Head& head, const Block& block) {
    const OwnActions own(rows.size(), block.rows);
    distribution().mode(head, block);
    store_block(block, own);
    action_map().to_valid(own, actions.slice(rows));
  });
}

void Policy::sample(Rows<const double> observations, const Draws& draws, Rows<float> actions,
                    float* log_probs) const {
  for_each_head(observations, [&](Range rows, const Head& head, const Block& block) {
    TileRow values;
    distribution().sample(head, draws.from(rows.begin), block, values);
    store_block(block, actions.slice(rows));
    for (Index i = 0; i < rows.size(); ++i) log_probs[rows.begin + i] = values[i];
  });
}

void Policy::sample(Rows<const double> observations, const Draws& draws,
                    Rows<double> actions) const {
  const OwnActions own(actions.rows, actions.columns);
  const Scratch log_probs(actions.rows);
  sample(observations, draws, own, log_probs.data());
  action_map().to_valid(own, actions);
}

void Policy::log_prob(Rows<const double> observations, Rows<const double> actions,
                      double* log_probs) const {
  const double log_volume = action_map().log_volume();
  for_each_head(observations, [&](Range rows, const Head& head, const Block& block) {
    const OwnActions own(rows.size(), block.rows);
    action_map().to_own(actions.slice(rows), own);
    load_block(own, block);
    TileRow values;
    distribution().log_prob(head, block, values);
    for (Index i = 0; i < rows.size(); ++i) log_probs[rows.begin + i] = values[i] - log_volume;
  });
}

void Policy::probabilities(Rows<const double> observations, Rows<double> probabilities) const {
  const Space& space = spaces().action;
  if (!space.has_categories()) {
    fail("Continuous actions have a density, not probabilities. Use log_prob.");
  }
  for_each_head(observations, [&](Range rows, const Head& head, const Block& /*block*/) {
    for (Index sample = 0; sample < rows.size(); ++sample) {
      double* row = probabilities[rows.begin + sample];
      for (Index k = 0; k < head.outputs.rows; ++k) row[k] = head.outputs[k][sample];
      for (Index column = 0; column < space.size(); row += space.categories(column++)) {
        const std::span<double> choice(row, space.categories(column));
        const double largest = std::ranges::max(choice);
        double total = 0;
        for (double& value : choice) total += value = std::exp(value - largest);
        for (double& value : choice) value /= total;
      }
    }
  });
}

}  // namespace policysearch
