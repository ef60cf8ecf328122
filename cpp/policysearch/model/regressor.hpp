// A model that is learned from examples, and knows how unsure it is. It never changes.
#pragma once

#include <memory>

#include "policysearch/stages/kernel.hpp"

namespace policysearch {

// Examples, one to a column, with zeros after the last up to a multiple of kChunk.
struct Dataset {
  static constexpr Index kChunk = 32;

  // From one example to a row. Throws unless they are sound.
  Dataset(Rows<const double> input_rows, Rows<const double> target_rows);
  Dataset subset(Chosen chosen) const;
  // At most this many, evenly spaced.
  Dataset thinned(Index most) const;
  // The inputs from one example on. The rows keep their stride.
  Rows<const double> from(Index first) const {
    return {inputs[0] + first, inputs.rows(), inputs.columns()};
  }

  Index count;
  Table<double> inputs;
  Table<double> targets;
  std::vector<double> means;    // of the inputs
  std::vector<double> spreads;  // of the inputs; 1 for one that never varies
};

// One output's hyperparameters, from the logarithms of a length scale for each input, of the
// signal's spread and of the noise's.
struct Hyperparameters {
  explicit Hyperparameters(std::span<const double> logs);

  std::vector<double> precisions;  // 1 / ℓ²
  double signal_variance;
  double noise_variance;
};

struct RegressorOptions {
  // A row of those logarithms for each output, or no rows. What is NaN is guessed from the data.
  Rows<const double> logs = {};
  bool optimize = true;  // from there
  std::optional<Index> inducing = {};
};

class Regressor : public Stage {
 public:
  // Of one output at the given logarithms. It fills the gradient by them, unless that is empty.
  using Likelihood = double (*)(const Dataset& data, Index output, std::span<const double> logs,
                                std::span<double> gradient, ThreadPool& pool);

  Rows<const double> logs() const { return logs_.view(); }
  std::span<const double> noise_variances() const final { return noise_variances_; }

  // Summed over the outputs. The gradient is like the logarithms, or has no rows.
  double log_likelihood(Rows<double> gradient, ThreadPool& pool) const;
  // One point to a row. The variances are the function's, with or without the noise.
  void predict(Rows<const double> inputs, bool noise, Rows<double> means, Rows<double> variances,
               ThreadPool& pool) const;

 protected:
  // Settles the hyperparameters, on these examples.
  Regressor(Dataset examples, Likelihood likelihood, const RegressorOptions& options,
            ThreadPool& pool);

  const Dataset& examples() const { return examples_; }
  Hyperparameters hyperparameters(Index output) const {
    return Hyperparameters(logs_.slice({output, output + 1}).flat());
  }

 private:
  void settle(Index output, const RegressorOptions& options, ThreadPool& pool);

  Dataset examples_;
  Likelihood likelihood_;
  Table<double> logs_;
  std::vector<double> noise_variances_;
};

std::shared_ptr<Regressor> fit_gaussian_process(const Dataset& data,
                                                const RegressorOptions& options, ThreadPool& pool);
std::shared_ptr<Regressor> fit_local_regression(const Dataset& data,
                                                const RegressorOptions& options, ThreadPool& pool);

}  // namespace policysearch
