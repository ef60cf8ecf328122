#include "policysearch/function/approximator.hpp"

#include <cmath>

#include "policysearch/base/error.hpp"
#include "policysearch/function/features.hpp"
#include "policysearch/function/mlp.hpp"

namespace policysearch {
namespace {

constexpr double kHuge = 1e18;  // keeps sums of products finite in single precision

Normalizer make_normalizer(const Space& space, const FunctionOptions& options) {
  constexpr double kOutlier = 10;  // spreads; a linear function extrapolates instead
  using Mode = Normalizer::Mode;
  space.validate();
  if (options.kind == "rbf") return {space, Mode::kGrid, kHuge};
  if (options.kind == "tiles") return {space, Mode::kTiles, kHuge};
  if (!options.normalize) return {space, Mode::kNone, kHuge};
  return {space, Mode::kStandard, options.kind == "mlp" ? kOutlier : kHuge};
}

// The finest grid of at most `finest` cells along each input that stays within `budget` cells.
Index affordable_basis(Index inputs, double budget, Index finest) {
  const auto basis = static_cast<Index>(std::pow(budget, 1.0 / static_cast<double>(inputs)) + 1e-9);
  return std::clamp<Index>(basis, 2, finest);
}

std::shared_ptr<const Function> make_function(const Space& space, Index inputs, Index outputs,
                                              const FunctionOptions& options) {
  if (options.kind == "rbf") {
    const Index basis = options.basis.value_or(affordable_basis(inputs, 729, 9));
    return std::make_shared<RadialBasis>(inputs, basis, outputs);
  }
  if (options.kind == "tiles") {
    std::vector<Index> categories(inputs);
    for (Index i = 0; i < inputs; ++i)
      categories[i] = space.is_category(i) ? space.categories(i) : 0;
    const Index numbers = std::max<Index>(1, std::ranges::count(categories, 0));
    const Index basis = options.basis.value_or(affordable_basis(numbers, 1296, 8));
    return std::make_shared<TileCoding>(categories, basis, options.tilings, outputs);
  }
  return std::make_shared<Mlp>(inputs, options.kind == "mlp" ? options.hidden : Sizes(), outputs,
                               options.activation);
}

}  // namespace

void FunctionOptions::declare(OptionTable& table) {
  table.add("hidden", &hidden, {1, 1e6}, "Widths of an MLP's hidden layers.");
  table.add_choice("activation", &activation, {"tanh", "relu"}, "An MLP's activation.");
  table.add("basis", &basis, {1, 1e7},
            "RBF centres, or tiles, along each input. By default, fewer for more inputs.");
  table.add("tilings", &tilings, {1, 1024}, "Shifted grids in tile coding.");
  table.add("normalize", &normalize,
            "Standardise observations for linear and MLP functions. Grids are always scaled.");
}

Approximator::Approximator(const Space& observations, Index outputs, const FunctionOptions& options,
                           Extra extra)
    : normalizer_(make_normalizer(observations, options)),
      function_(
          make_function(observations, normalizer_.inputs() + extra.inputs, outputs, options)) {
  const Function::Shape& shape = function_->shape();
  const Index floats = shape.parameters + shape.work + (shape.inputs + 2 * outputs) * kTile;
  require_memory(static_cast<double>(floats) * sizeof(float), "A function of this size",
                 "Use smaller hidden layers or a lower basis.");
  parameters_.resize(shape.parameters + extra.parameters);
}

Approximator::Approximator(const Space& inputs, std::shared_ptr<const Function> function,
                           Index extra_parameters)
    : normalizer_(inputs, Normalizer::Mode::kNone, kHuge),
      function_(std::move(function)),
      parameters_(function_->shape().parameters + extra_parameters) {}

void Approximator::initialize(Random random, double output_scale) {
  function_->initialize(parameters_.data(), random, output_scale);
  untouched_ = 1;
}

void Approximator::assign(std::span<const double> parameters) {
  if (std::ssize(parameters) != size() && parameters.size() != function_parameters().size()) {
    fail("There must be ", size(), " parameters, but there are ", parameters.size(), ".");
  }
  Buffer<float> converted(parameters.begin(), parameters.end());
  if (!all_finite(converted)) fail("The parameters must be finite, in single precision.");
  std::ranges::copy(converted, parameters_.begin());
  untouched_ = 0;
}

void Approximator::adapt(const Moments& observations) {
  const bool untouched = std::exchange(untouched_, 0) != 0;
  const Rows<float> layer = function_->input_layer(parameters_.data());
  // A grid that has weights cannot move under them.
  if (untouched || layer.data != nullptr) {
    normalizer_.update(observations, untouched ? Rows<float>() : layer);
  }
}

void Approximator::normalize(Rows<const double> observations, Table<float>& inputs,
                             ThreadPool& pool) const {
  inputs.resize(observations.rows, normalizer_.inputs());
  pool.run_pieces(observations.rows, ceil_div(8192, inputs.columns()), [&](Range rows) {
    normalizer_.apply(observations.slice(rows), inputs.slice(rows));
  });
}

void Approximator::load(Rows<const double> observations, Block block) const {
  const Scratch memory(observations.rows * normalizer_.inputs());
  const Rows<float> inputs{memory.data(), observations.rows, normalizer_.inputs()};
  normalizer_.apply(observations, inputs);
  load_block(inputs, {block.data, inputs.columns, kTile});
}

void Approximator::forward(Rows<const double> observations, Pass& pass) const {
  load(observations, pass.inputs);
  forward(pass);
}

void Approximator::forward(Rows<const float> inputs, std::span<const Index> chosen,
                           Pass& pass) const {
  load_block(inputs, chosen, pass.inputs);
  forward(pass);
}

void Approximator::outputs(Rows<const double> observations, Rows<double> outputs) const {
  for (Index tile = 0; tile * kTile < observations.rows; ++tile) {
    const Range rows = Range{0, observations.rows}.piece(tile, kTile);
    Pass pass(*function_, rows.size());
    forward(observations.slice(rows), pass);
    for (Index i = 0; i < rows.size(); ++i) {
      for (Index k = 0; k < outputs.columns; ++k) outputs[rows.begin + i][k] = pass.outputs[k][i];
    }
  }
}

void Approximator::for_each_tile(Index count, ThreadPool& pool,
                                 FunctionRef<void(Range)> visit) const {
  const Index tiles = std::clamp<Index>(16384 / size(), 1, 16);
  pool.run_pieces(count, tiles * kTile, [&](Range rows) {
    for (Index tile = 0; tile * kTile < rows.size(); ++tile) visit(rows.piece(tile, kTile));
  });
}

void Approximator::persist(const Archive& archive) {
  archive.fixed("parameters", parameters_);
  archive.require(all_finite(parameters_), "parameters");
  archive.value("untouched", untouched_);
  normalizer_.persist(archive / "normalizer");
}

}  // namespace policysearch
