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

std::vector<Index> category_counts(const Space& actions) {
  std::vector<Index> counts;
  for (Index column = 0; column < actions.size(); ++column) {
    if (!actions.is_category(column)) {
      fail("The action space mixes categories with numbers. Use only one of the two.");
    }
    counts.push_back(actions.categories(column));
  }
  return counts;
}

void persist_design(const Archive& archive, Spaces& spaces, PolicyOptions& options) {
  spaces.persist(archive);
  OptionTable table = OptionTable::of(options);
  table.add("squash", &options.squash, "");
  table.persist(archive / "options");
}

}  // namespace

void PolicyOptions::declare(OptionTable& table) {
  table.add_choice("policy", &kind, kFunctionKinds, "The policy's function of the observation.");
  FunctionOptions::declare(table);
  table.add("initial_std", &initial_std, {1e-6, 1e6},
            "Starting spread of continuous actions, as a share of half their range.");
}

std::shared_ptr<const Policy::Design> Policy::design(const Spaces& spaces,
                                                     const PolicyOptions& options) {
  const Space& actions = spaces.action;
  actions.validate();
  Design design{spaces, options, nullptr, nullptr, ActionMap(actions, options.squash)};
  if (actions.has_categories()) {
    const std::vector<Index> counts = category_counts(actions);
    design.distribution = make_categorical(counts);
    design.greedy = make_epsilon_greedy(counts);
  } else if (options.squash) {
    design.distribution = make_varying_gaussian(actions.size(), options.initial_std);
  } else {
    design.distribution = make_gaussian(actions.size());
  }
  return std::make_shared<Design>(std::move(design));
}

Policy::Policy(const Spaces& spaces, const PolicyOptions& options, std::uint64_t seed)
    : design_(design(spaces, options)),
      approximator_(design_->spaces.observation, design_->distribution->outputs(), options,
                    {design_->distribution->parameters(), 0}) {
  constexpr double kNearlyNeutral = 0.01;
  approximator_.initialize(Random(seed, Purpose::kPolicyStart), kNearlyNeutral);
  std::fill_n(approximator_.parameters().rbegin(), distribution().parameters(),
              static_cast<float>(std::log(options.initial_std)));
}

Policy Policy::read(const Archive& archive) {
  Spaces spaces;
  PolicyOptions options;
  persist_design(archive, spaces, options);
  Policy policy(spaces, options, 0);
  policy.persist(archive);
  return policy;
}

void Policy::persist(const Archive& archive) {
  Design design = *design_;
  persist_design(archive, design.spaces, design.options);
  approximator_.persist(archive);
  archive.value("epsilon", epsilon_);
  archive.require(epsilon_ < 0 || (epsilon_ <= 1 && design_->greedy), "epsilon");
}

Head Policy::head(const Pass& pass) const {
  const Index first = approximator_.function().shape().parameters;
  return {pass.outputs, approximator_.parameters().data() + first, pass.count, epsilon_};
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
  for_each_head(observations, [&](Range rows, const Head& head, const Block& block) {
    const OwnActions own(rows.size(), block.rows);
    action_map().to_own(actions.slice(rows), own);
    load_block(own, block);
    TileRow values;
    distribution().log_prob(head, block, values);
    for (Index i = 0; i < rows.size(); ++i)
      log_probs[rows.begin + i] = values[i] - action_map().log_volume(own[i]);
  });
}

void Policy::probabilities(Rows<const double> observations, Rows<double> probabilities) const {
  const Space& space = spaces().action;
  if (!space.has_categories()) {
    fail("Continuous actions have a density, not probabilities. Use log_prob.");
  }
  approximator_.outputs(observations, probabilities);
  for (Index sample = 0; sample < observations.rows; ++sample) {
    double* row = probabilities[sample];
    for (Index column = 0; column < space.size(); row += space.categories(column++)) {
      const std::span<double> choice(row, space.categories(column));
      const double largest = std::ranges::max(choice);
      double total = 0;
      for (double& value : choice) {
        total += value = epsilon() ? (value == largest ? 1 : 0) : std::exp(value - largest);
      }
      const double uniform = epsilon().value_or(0);
      for (double& value : choice) {
        value = (1 - uniform) * value / total + uniform / static_cast<double>(choice.size());
      }
    }
  }
}

}  // namespace policysearch
