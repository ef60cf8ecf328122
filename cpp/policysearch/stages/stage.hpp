// A differentiable map of a few numbers, in double precision: a part of a controller, a model or a
// reward. It takes points, one to a SIMD lane, and may also know its moments under a Gaussian.
#pragma once

#include <optional>

#include "policysearch/base/small_matrix.hpp"
#include "policysearch/stages/gaussian.hpp"

namespace policysearch {

// The points of one pass, one to a column. Their number is a multiple of kMaxDoubles.
struct Points {
  Table<double> inputs;
  Table<double> means;
  Table<double> variances;  // if they are wanted
  Table<double> memory;     // what `forward` leaves for `backward`
  bool wants_slopes = false;
  bool wants_variances = false;  // only from an uncertain stage

  Index lanes() const { return inputs.columns(); }
  // Where `memory` holds a Jacobian, the slopes of a mean by one input; those of variances follow.
  double* slopes(Index output, Index input) { return memory[output * inputs.rows() + input]; }
  const double* slopes(Index output, Index input) const {
    return memory[output * inputs.rows() + input];
  }
};

struct Adjoints {
  Rows<const double> means;
  Rows<const double> variances;
  Rows<double> inputs;  // overwritten
  double* parameters;   // added to
};

class Stage {
 public:
  struct Shape {
    Index inputs;
    Index outputs;
    Index parameters = 0;
  };

  explicit Stage(Shape shape) : shape_(shape) {}
  virtual ~Stage() = default;

  const Shape& shape() const { return shape_; }
  // A learned model is uncertain: each output has a variance, and on top of that this one of noise.
  virtual std::span<const double> noise_variances() const { return {}; }
  bool uncertain() const { return !noise_variances().empty(); }

  // Sizes the results for the inputs, and fills them.
  void forward(const double* parameters, Points& points) const;
  // By default, through the Jacobian that `evaluate` left.
  virtual void backward(const double* parameters, const Points& points,
                        const Adjoints& adjoints) const;

  // Nothing, unless they are known in closed form.
  virtual std::optional<Response> moments(const Belief& /*input*/,
                                          const Tracing& /*tracing*/) const {
    return std::nullopt;
  }

 protected:
  virtual void evaluate(const double* parameters, Points& points) const = 0;
  // For `evaluate`: makes `memory` a Jacobian of zeros, if slopes are wanted.
  bool start_slopes(Points& points) const;

 private:
  Shape shape_;
};

// Rows into columns, of which the last is repeated up to whole packets; and back.
void to_lanes(Rows<const double> rows, Table<double>& lanes);
void from_lanes(Rows<const double> lanes, Rows<double> rows);

enum class Approximation : std::uint8_t { kMoments, kLinearize, kSigmaPoints };
Approximation approximation_named(std::string_view name);

// Where a stage has no exact moments, sigma points stand in.
Response respond(const Stage& stage, Approximation method, const Belief& input,
                 const Tracing& tracing);
void add_noise(const Stage& stage, Belief& output);

}  // namespace policysearch
