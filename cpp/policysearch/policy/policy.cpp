#include "policysearch/policy/policy.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/base/machine.hpp"
#include "policysearch/function/bounded.hpp"
#include "policysearch/function/primitive.hpp"
#include "policysearch/function/timetable.hpp"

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
  OptionTable table;
  options.declare_with(table, {"dmp", "plan"});
  table.add("squash", &options.squash, "");
  table.add("bounded", &options.bounded, "");
  table.add("cloned", &options.cloned, "");
  options.declare_angles(table);
  table.persist(archive / "options");
  if (options.kind == "dmp") archive.growing("start", options.start);
}

}  // namespace

void PolicyOptions::declare_with(OptionTable& table,
                                 const std::vector<std::string>& clocked_kinds) {
  std::vector<std::string> kinds = kFunctionKinds;
  kinds.insert(kinds.end(), clocked_kinds.begin(), clocked_kinds.end());
  table.add_choice("policy", &kind, kinds,
                   "The policy's function of the observation, or a movement primitive.");
  table.add("duration", &duration, kPositive,
            "The steps of a movement primitive. By default the time limit.");
  FunctionOptions::declare(table);
  declare_initial_std(table);
}

void PolicyOptions::declare_unclocked(OptionTable& table) {
  table.add_choice("policy", &kind, kFunctionKinds, "The policy's function of the observation.");
  FunctionOptions::declare(table);
  declare_initial_std(table);
}

void PolicyOptions::declare_bounded(OptionTable& table) {
  table.add_choice("policy", &kind, {"linear", "rbf", "mlp"},
                   "The policy's function of the observation. A sine then bounds it.");
  FunctionOptions::declare(table);
  for (const char* of_grids : {"basis", "tilings"}) table.remove(of_grids);
  table.add("basis", &basis, {1, 10'000}, "RBF centres in all. They move as it learns.");
  declare_angles(table);
  declare_initial_std(table);
}

void PolicyOptions::declare_angles(OptionTable& table) {
  table.add("angles", &angles, {0, 1e9},
            "Places in the observation, from 0, that hold angles in radians. A built-in task knows "
            "its own.");
}

void PolicyOptions::declare_initial_std(OptionTable& table) {
  table.add("initial_std", &initial_std, {1e-6, 1e6},
            "Starting spread of continuous actions, as a share of half their range.");
}

std::shared_ptr<const Policy::Design> Policy::design(const Spaces& spaces,
                                                     const PolicyOptions& options) {
  const Space& actions = spaces.action;
  actions.validate();
  Design design{spaces,
                options,
                nullptr,
                nullptr,
                ActionMap(actions, options.squash),
                options.kind == "dmp" || options.kind == "plan"};
  if (actions.has_categories()) {
    const std::vector<Index> counts = category_counts(actions);
    design.distribution = make_categorical(counts);
    design.greedy = make_epsilon_greedy(counts);
  } else if (options.squash || options.kind == "plan") {
    design.distribution = make_varying_gaussian(actions.size(), options.initial_std);
  } else {
    design.distribution = make_gaussian(actions.size());
  }
  return std::make_shared<Design>(std::move(design));
}

Policy::Policy(const Spaces& spaces, const PolicyOptions& options, std::uint64_t seed)
    : design_(design(spaces, options)), approximator_(make_approximator(*design_)) {
  constexpr double kNearlyNeutral = 0.01;
  approximator_.initialize(Random(seed, Purpose::kPolicyStart), kNearlyNeutral);
  set_spread(options.initial_std);
}

void Policy::set_spread(double spread) {
  std::fill_n(approximator_.parameters().rbegin(), distribution().parameters(),
              static_cast<float>(std::log(spread)));
}

void Policy::mark_as_cloned() {
  auto marked = std::make_shared<Design>(*design_);
  marked->options.cloned = true;
  design_ = std::move(marked);
}

Approximator Policy::make_approximator(const Design& design) {
  const Distribution& distribution = *design.distribution;
  const PolicyOptions& options = design.options;
  if (options.bounded) {
    const Space& seen = design.spaces.observation;
    return {seen, make_bounded(seen.size(), options.angles, options, distribution.outputs()),
            distribution.parameters()};
  }
  if (!design.has_clock)
    return {
        design.spaces.observation, distribution.outputs(), options, {distribution.parameters(), 0}};
  if (design.spaces.action.has_categories() || options.squash)
    fail("A movement primitive needs continuous actions. Use a 'linear' policy.");
  if (!options.duration) fail("A movement primitive needs its length in steps. Set duration.");
  if (options.kind == "plan") {
    const Index size = design.spaces.observation.size();
    const auto steps = static_cast<Index>(std::ceil(*options.duration));
    require_memory(2.0 * sizeof(double) * *options.duration *
                       static_cast<double>((size + 1) * distribution.outputs()),
                   "This policy", "Shorten the horizon.");
    return {Space::box(std::vector(size + 1, -HUGE_VAL), std::vector(size + 1, HUGE_VAL)),
            std::make_shared<Timetable>(size, distribution.outputs(), steps), 0};
  }
  std::vector<double> start = options.start;
  start.resize(distribution.outputs());
  constexpr Index kDefaultBasis = 10;
  return {
      Space::box({0}, {HUGE_VAL}),
      std::make_shared<Primitive>(options.basis.value_or(kDefaultBasis), *options.duration, start),
      distribution.parameters()};
}

Policy Policy::primitive(const Spaces& spaces, std::span<const double> start,
                         Rows<const double> parameters, double duration) {
  const Index size = spaces.action.size();
  if (std::ssize(start) != size || parameters.columns != size) {
    fail("The movement has ", start.size(), " positions, but an action has ", size,
         ". Give it one for each.");
  }
  const ActionMap map(spaces.action, false);
  std::vector<float> own_start(size);
  map.to_own({start.data(), 1, size}, {own_start.data(), 1, size});
  PolicyOptions options;
  OptionTable::of(options).set(
      {{"policy", "dmp"}, {"basis", parameters.rows - 1}, {"duration", duration}});
  options.start.assign(own_start.begin(), own_start.end());
  std::vector<double> own(parameters.flat().begin(), parameters.flat().end());
  for (Index i = 0; i < std::ssize(own); ++i) own[i] /= map.scale(i % size);
  Policy policy(spaces, options, 0);
  policy.approximator_.assign(own);
  return policy;
}

Policy Policy::scheduled(const Spaces& spaces, const LinearSchedule& schedule) {
  const Index size = spaces.observation.size();
  const Index actions = spaces.action.size();
  PolicyOptions options;
  options.kind = "plan";
  // The distribution takes spreads relative to this, and only a little above it.
  options.initial_std = 1e-6;
  const ActionMap map(spaces.action, false);
  for (Index i = 0; const double spread : schedule.spreads.flat()) {
    options.initial_std = std::clamp(spread / map.scale(i++ % actions), options.initial_std, 1e6);
  }
  options.duration = schedule.actions.rows();
  Policy policy(spaces, options, 0);
  // Measuring from the last observation keeps large offsets out of single precision.
  const std::span origin(schedule.observations[schedule.actions.rows() - 1], size);
  policy.approximator_.normalizer().centre_on(origin);
  Table<double> layers(schedule.actions.rows() * 2 * actions, size + 1);
  std::vector<float> own(actions);
  for (Index t = 0; t < schedule.actions.rows(); ++t) {
    map.to_own(schedule.actions.slice({t, t + 1}), {own.data(), 1, actions});
    for (Index j = 0; j < actions; ++j) {
      const double scale = map.scale(j);
      double* mean = layers[2 * t * actions + j];
      mean[size] = own[j];
      for (Index i = 0; i < size; ++i) {
        mean[i] = schedule.gains[t * actions + j][i] / scale;
        mean[size] -= mean[i] * (schedule.observations[t][i] - origin[i]);
      }
      layers[(2 * t + 1) * actions + j][size] =
          std::log(std::max(schedule.spreads[t][j] / scale / options.initial_std, 1e-30));
    }
  }
  policy.approximator_.assign(layers.flat());
  return policy;
}

void Policy::clocked(const double* observation, double step, double* row) const {
  const Index seen = inputs() - 1;
  copy_row(observation, seen, row);
  row[seen] = step;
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

void Policy::refuse_clock(std::string_view what) {
  fail(what,
       " needs a policy of the observation alone, but a movement primitive or a plan follows its "
       "own clock. Run it with policy.controller() or evaluate. An episode-based method such as "
       "PoWER or REPS can improve a primitive.");
}

Head Policy::head(const Pass& pass) const {
  const Index first = approximator_.function().shape().parameters;
  return {pass.outputs, approximator_.parameters().data() + first, pass.count, epsilon_};
}

template <class Visit>
void Policy::for_each_pass(Rows<const double> observations, const Visit& visit) const {
  for (Index tile = 0; tile * kTile < observations.rows; ++tile) {
    const Range rows = Range{0, observations.rows}.piece(tile, kTile);
    Pass pass(approximator_.function(), rows.size());
    approximator_.forward(observations.slice(rows), pass);
    visit(rows, pass);
  }
}

void Policy::act(Rows<const double> observations, Rows<double> actions) const {
  for_each_pass(observations,
                [&](Range rows, const Pass& pass) { write_mode(pass, actions.slice(rows)); });
}

void Policy::write_mode(const Pass& pass, Rows<double> actions) const {
  const ScratchBlock block(actions.columns);
  const OwnActions own(actions.rows, actions.columns);
  distribution().mode(head(pass), block);
  store_block(block, own);
  action_map().to_valid(own, actions);
}

void Policy::sample(Rows<const double> observations, const Draws& draws, Rows<float> actions,
                    float* log_probs) const {
  for_each_pass(observations, [&](Range rows, const Pass& pass) {
    const ScratchBlock block(actions.columns);
    TileRow values;
    distribution().sample(head(pass), draws.from(rows.begin), block, values);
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
  for_each_pass(observations, [&](Range rows, const Pass& pass) {
    const ScratchBlock block(actions.columns);
    const OwnActions own(rows.size(), block.rows);
    action_map().to_own(actions.slice(rows), own);
    load_block(own, block);
    TileRow values;
    distribution().log_prob(head(pass), block, values);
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
