// A function of observations with its normaliser and its parameters: what policies and critics
// share.
#pragma once

#include <memory>

#include "policysearch/base/options.hpp"
#include "policysearch/base/thread_pool.hpp"
#include "policysearch/function/function.hpp"
#include "policysearch/function/normalizer.hpp"

namespace policysearch {

inline const std::vector<std::string> kFunctionKinds{"linear", "rbf", "tiles", "mlp"};

struct FunctionOptions {
  std::string kind = "mlp";  // declared by its owner, under the owner's name for it
  Sizes hidden{64, 64};
  std::string activation = "tanh";
  std::optional<Index> basis;
  Index tilings = 8;
  bool normalize = true;

  void declare(OptionTable& table);
};

class Approximator {
 public:
  // What the owner uses as it likes: parameters after the function's own, and an MLP's inputs after
  // those from the observation.
  struct Extra {
    Index parameters;
    Index inputs;
  };

  Approximator(const Space& observations, Index outputs, const FunctionOptions& options,
               Extra extra = {0, 0});

  // Around a function that reads its inputs as they are.
  Approximator(const Space& inputs, std::shared_ptr<const Function> function,
               Index extra_parameters);

  const Normalizer& normalizer() const { return normalizer_; }
  Normalizer& normalizer() { return normalizer_; }
  const Function& function() const { return *function_; }
  const Buffer<float>& parameters() const { return parameters_; }
  Buffer<float>& parameters() { return parameters_; }
  Index size() const { return std::ssize(parameters_); }
  // Without the extra ones.
  std::span<const float> function_parameters() const {
    return std::span(parameters_).first(function_->shape().parameters);
  }

  // Random weights are meant for normalised inputs, so they are not adjusted to the first batch.
  void initialize(Random random, double output_scale);
  // All of them, or only the function's.
  void assign(std::span<const double> parameters);
  void adapt(const Moments& observations);
  bool adapts() const { return normalizer_.adapts(); }

  void normalize(Rows<const double> observations, Table<float>& inputs, ThreadPool& pool) const;

  // Writes the inputs that come from a tile of observations into the first rows of a block.
  void load(Rows<const double> observations, Block block) const;

  // Fill the outputs of a pass: from its inputs, a tile of observations, or chosen rows of
  // `normalize`.
  void forward(Pass& pass) const { function_->forward(parameters_.data(), pass); }
  void forward(Rows<const double> observations, Pass& pass) const;
  void forward(Rows<const float> inputs, std::span<const Index> chosen, Pass& pass) const;
  // For any number of observations, one to a row.
  void outputs(Rows<const double> observations, Rows<double> outputs) const;

  void backward(Pass& pass, float* gradient) const {
    function_->backward(parameters_.data(), pass, gradient);
  }

  void tangent(const float* direction, Pass& pass, Block change) const {
    function_->tangent(parameters_.data(), direction, pass, change);
  }
  void nudge(Pass& pass, Index output, float amount) {
    function_->nudge(parameters_.data(), pass, output, amount);
  }
  // Every output y becomes factor · y + shift.
  void transform_outputs(double factor, double shift) {
    function_->transform_outputs(parameters_.data(), factor, shift);
  }

  // Cuts [0, count) into tiles, and shares them between threads where that pays.
  void for_each_tile(Index count, ThreadPool& pool, FunctionRef<void(Range)> visit) const;

  void persist(const Archive& archive);

 private:
  Normalizer normalizer_;
  std::shared_ptr<const Function> function_;
  Buffer<float> parameters_;
  std::uint8_t untouched_ = 0;
};

}  // namespace policysearch
