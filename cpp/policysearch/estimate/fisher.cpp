#include "policysearch/estimate/fisher.hpp"

#include <cmath>
#include <cstring>

#include "policysearch/base/error.hpp"
#include "policysearch/base/interrupt.hpp"

namespace policysearch {
namespace {

// With the factors f of the distribution's matrix, F is the mean of s sᵀ over the rows s = Jᵀ f,
// where J is the Jacobian of the outputs: a symmetric rank-k update, block after block of rows.
class RankUpdate {
 public:
  RankUpdate(const Policy& policy, Rows<const float> inputs)
      : policy_(policy),
        inputs_(inputs),
        size_(policy.approximator().function().shape().parameters),
        rank_(policy.distribution().fisher_rank()),
        samples_(std::min(inputs.rows, ceil_div(kBlockRows, rank_))),
        panels_(ceil_div(size_, kTile), samples_ * rank_ * kTile) {}

  // Adds to the tiles on and below the diagonal.
  void add(Range samples, Rows<double> matrix, ThreadPool& pool) {
    for (Index index = 0; index * samples_ < samples.size(); ++index) {
      poll_interrupt();
      const Range block = samples.piece(index, samples_);
      pool.run_pieces(block.size(), kTile, [&](Range part) { fill(block.begin, part); });
      pool.run(panels_.rows(), [&](Index task) {
        const Index row = panels_.rows() - 1 - task;  // the longest first
        for (Index column = 0; column <= row; ++column) {
          add_tile(row, column, block.size() * rank_, matrix);
        }
      });
    }
  }

 private:
  // Sums over this many rows are made in single precision, and the rest in double.
  static constexpr Index kBlockRows = 512;
  static constexpr Index kCachedDepth = 128;

  void fill(Index first, Range part) {
    const Approximator& approximator = policy_.approximator();
    const Index padded = panels_.rows() * kTile;
    const Scratch row(padded);
    Pass pass(approximator.function(), 1);
    for (Index sample = part.begin; sample < part.end; ++sample) {
      const Index chosen = first + sample;
      approximator.forward(inputs_, Chosen(&chosen, 1), pass);
      for (Index factor = 0; factor < rank_; ++factor) {
        std::memset(row.data(), 0, padded * sizeof(float));
        policy_.distribution().fisher_factor(policy_.head(pass), factor, pass.output_gradient);
        approximator.backward(pass, row.data());
        for (Index panel = 0; panel < panels_.rows(); ++panel) {
          const float* values = row.data() + panel * kTile;
          float* target = panels_[panel] + (sample * rank_ + factor) * kTile;
          // Products of tiny numbers would be slow subnormal ones.
          for (Index i = 0; i < kTile; ++i)
            target[i] = std::abs(values[i]) < 1e-18F ? 0 : values[i];
        }
      }
    }
  }

  void add_tile(Index row, Index column, Index depth, Rows<double> matrix) const {
    const Range rows = Range{0, size_}.piece(row, kTile);
    const Range columns = Range{0, size_}.piece(column, kTile);
    const ScratchBlock sums(kTile);
    for (Index k = 0; k < depth; k += kCachedDepth) {
      multiply({rows.size(), columns.size(), std::min(kCachedDepth, depth - k),
                panels_[row] + k * kTile, 1, kTile, panels_[column] + k * kTile, kTile, sums.data,
                kTile, k == 0 ? Finish::kStore : Finish::kAdd});
    }
    for (Index i = 0; i < rows.size(); ++i) {
      double* target = matrix[rows.begin + i] + columns.begin;
      for (Index j = 0; j < columns.size(); ++j) target[j] += sums[i][j];
    }
  }

  const Policy& policy_;
  Rows<const float> inputs_;
  Index size_;
  Index rank_;
  Index samples_;        // in a block
  Table<float> panels_;  // each holds kTile columns of all the rows of a block
};

void mirror_and_scale(Rows<double> matrix, double scale, ThreadPool& pool) {
  pool.run_pieces(matrix.rows, kMaxLanes, [&](Range rows) {
    for (Index j = 0; j < rows.end; ++j) {
      for (Index i = std::max(j, rows.begin); i < rows.end; ++i)
        matrix[j][i] = matrix[i][j] *= scale;
    }
  });
}

}  // namespace

void require_dense_fisher(Index parameters, std::string_view remedy) {
  if (parameters > kMaxDenseFisher) {
    fail("A dense Fisher matrix is limited to 10,000 parameters, and this policy has ", parameters,
         ". ", remedy);
  }
  require_memory(std::pow(parameters, 2) * sizeof(double), "The Fisher matrix", remedy);
}

void fisher_matrix(const Policy& policy, Rows<const float> inputs, Rows<double> matrix,
                   ThreadPool& pool) {
  const Index size = matrix.rows;
  pool.run_pieces(size, 4 * kTile,
                  [&](Range rows) { std::ranges::fill(matrix.slice(rows).flat(), 0); });
  if (policy.distribution().fisher_rank() == 0) return;

  // A small matrix has too few tiles to share out, so threads take groups of samples instead.
  const Index group =
      size <= 6 * kTile ? std::max(8 * kTile, ceil_div(inputs.rows, 8)) : inputs.rows;
  std::vector<Table<double>> others(ceil_div(inputs.rows, group) - 1);
  pool.run_pieces(inputs.rows, group, [&](Range samples) {
    const Index index = samples.begin / group;
    if (index > 0) others[index - 1].resize(size, size);
    RankUpdate(policy, inputs).add(samples, index == 0 ? matrix : others[index - 1].view(), pool);
  });
  for (const Table<double>& other : others) {
    std::ranges::transform(matrix.flat(), other.flat(), matrix.data, std::plus());
  }
  mirror_and_scale(matrix, 1 / static_cast<double>(inputs.rows), pool);
  for (Index i = size - policy.distribution().parameters(); i < size; ++i) {
    matrix[i][i] = Distribution::kLogStdInformation;
  }
}

// F v is the mean of Jᵀ M J v: forward through the function, through the distribution's own matrix
// M, and back.
void FisherProduct::compute(const Policy& policy, Rows<const float> inputs,
                            std::span<const double> vector, std::span<double> product,
                            ThreadPool& pool) {
  const Approximator& approximator = policy.approximator();
  const Index size = approximator.size();
  double largest = 1e-300;  // scaling by it keeps any vector within single precision's range
  for (const double value : vector) largest = std::max(largest, std::abs(value));
  direction_.resize(size);
  std::ranges::transform(vector, direction_.begin(), [scale = 1 / largest](double value) {
    return std::abs(value * scale) < 1e-15 ? 0 : static_cast<float>(value * scale);
  });

  const auto add_tile = [&](Chosen tile, float* total) {
    Pass pass(approximator.function(), {.count = std::ssize(tile), .always_in_lanes = true});
    const ScratchBlock change(pass.outputs.rows);
    approximator.forward(inputs, tile, pass);
    approximator.tangent(direction_.data(), pass, change);
    policy.distribution().fisher_product(policy.head(pass), change, pass.output_gradient);
    approximator.backward(pass, total);
  };
  const Buffer<float>& sum = sum_.over(order_.all(inputs.rows), size, pool, add_tile);
  const double scale = largest / static_cast<double>(inputs.rows);
  std::ranges::transform(sum, product.begin(), [=](float value) { return scale * value; });
  for (Index i = size - policy.distribution().parameters(); i < size; ++i) {
    product[i] = Distribution::kLogStdInformation * vector[i];
  }
}

}  // namespace policysearch
