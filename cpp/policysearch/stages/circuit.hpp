// Stages wired together. Each reads some of the numbers so far, and adds its outputs to them. The
// same circuit runs on points and on a Gaussian, and is reversed for the gradient.
#pragma once

#include <memory>

#include "policysearch/stages/stage.hpp"

namespace policysearch {

// Places among a circuit's numbers.
using Wires = std::vector<Index>;
Wires wires_in(Range range);
Wires joined(Wires first, const Wires& second);

class Circuit {
 public:
  // Points on their way through. `values` has a row for each wire.
  struct Trace {
    Table<double> values;
    std::vector<Points> parts;
    Rows<const double> noise;  // standard normal, for the uncertain stage; without it, the mean
  };

  explicit Circuit(Index inputs = 0) : size_(inputs) {}

  // The stages' parameters follow each other in the order of adding.
  Wires add(std::shared_ptr<const Stage> stage, Wires inputs,
            Approximation method = Approximation::kMoments);
  Index size() const { return size_; }
  Index parameters() const { return parameters_; }

  void forward(const double* parameters, Rows<const double> inputs, bool wants_slopes,
               Trace& trace) const;
  // `adjoints` is like the values. It starts with those of the results, and ends with all.
  void backward(const double* parameters, const Trace& trace, Rows<double> adjoints,
                double* gradient) const;

  // Over all the wires, as if they were jointly Gaussian. Covariances between stages are only
  // worked out where a later stage could read them.
  Belief propagate(const Belief& input, const Tracing& tracing) const;

 private:
  struct Part {
    std::shared_ptr<const Stage> stage;
    Wires inputs;
    Approximation method;
    Index first_output;
    Index first_parameter;
  };

  std::vector<Part> parts_;
  std::vector<Index> last_readers_;  // for each wire, how many parts there are up to its last
  Index size_;
  Index parameters_ = 0;
};

}  // namespace policysearch
