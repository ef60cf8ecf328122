#include "policysearch/model_based/prediction.hpp"

#include <numeric>

#include "policysearch/base/interrupt.hpp"
#include "policysearch/base/linear_algebra.hpp"

namespace policysearch {
namespace {

// Takes over the memory of this thread's last call, and hands it on.
template <class Memory>
class Reused {
 public:
  Reused() : memory_(std::move(spare())) {}
  ~Reused() { spare() = std::move(memory_); }
  Reused(const Reused&) = delete;
  Reused& operator=(const Reused&) = delete;
  Memory& operator*() { return memory_; }

 private:
  static Memory& spare() {
    thread_local Memory memory;
    return memory;
  }
  Memory memory_;
};

void require_room(Index horizon, Index numbers_per_step) {
  require_memory(
      static_cast<double>(horizon) * static_cast<double>(numbers_per_step) * sizeof(double),
      "A prediction of this length", "Shorten the horizon, or use fewer particles.");
}

Belief start_of(const Starts& starts, Index index) {
  return checked_belief(starts.means.slice({index, index + 1}).flat(), starts.covariance.view(),
                        starts.means.columns());
}

class Particles final : public Predictor {
  static constexpr Index kLanes = 16;

 public:
  Particles(const Starts& starts, Span span, Index count, bool noisy, Random random)
      : span_(span), count_(count), size_(starts.means.columns()), noisy_(noisy) {
    require_room(span.horizon + 1, size_ * round_up(count, kLanes));
    // Each pair has opposite numbers, which cancels the odd part of the sampling error.
    normals_.resize(shares() * (span.horizon + 1) * size_, kLanes);
    for (double* pair = normals_[0]; pair < normals_[normals_.rows()]; pair += 2) {
      pair[0] = random.normal();
      pair[1] = -pair[0];
    }
    const VarMatrix root = lower_root(start_of(starts, 0).covariance, size_);
    firsts_.resize(shares() * size_, kLanes);
    for (Index particle = 0; particle < shares() * kLanes; ++particle) {
      const Index index = particle / kLanes, lane = particle % kLanes;
      for (Index i = 0; i < size_; ++i) {
        double& first = firsts_[index * size_ + i][lane] =
            starts.means[particle % starts.means.rows()][i];
        for (Index k = 0; k <= i; ++k)
          first += root(i, k).value * normals(index, span.horizon)[k][lane];
      }
    }
  }

  Forecast forecast(const ClosedLoop& loop, std::span<const double> parameters,
                    ThreadPool& pool) const override {
    const Index points = span_.horizon + 1;
    require_room(points, size_ * (count_ + size_));
    Table<double> states(points * count_, size_);
    pool.run(shares(), [&](Index index) {
      std::vector<Circuit::Trace> traces(1);
      run(index, loop, parameters.data(), false, traces, [&](Index t, Rows<const double> lanes) {
        from_lanes(lanes, states.slice(Range{t * count_, (t + 1) * count_}.piece(index, kLanes)));
      });
    });
    Forecast forecast{Table<double>(points, size_), Table<double>(points, size_ * size_)};
    const std::vector weights(count_, 1.0 / static_cast<double>(count_));
    for (Index t = 0; t < points; ++t) {
      const Rows<double> cloud = states.slice({t * count_, (t + 1) * count_});
      const Rows<double> covariance{forecast.covariances[t], size_, size_};
      std::ranges::copy(weighted_sum(cloud, weights, pool), forecast.means[t]);
      centre_columns(cloud);
      add_lower_scatter(0, cloud, weights, covariance, pool);
      mirror_lower(covariance, size_);
    }
    return forecast;
  }

 private:
  Index shares() const override { return ceil_div(count_, kLanes); }

  double share(Index index, const ClosedLoop& loop, const double* parameters, double* gradient,
               ThreadPool& /*pool*/) const override {
    Reused<std::vector<Circuit::Trace>> memory;
    std::vector<Circuit::Trace>& traces = *memory;
    if (gradient != nullptr)
      require_room(span_.horizon,
                   kLanes * (loop.circuit.size() * (size_ + 4) + loop.circuit.parameters()));
    traces.resize(std::max<Index>(std::ssize(traces), gradient != nullptr ? span_.horizon : 1));
    const double value =
        run(index, loop, parameters, gradient != nullptr, traces, [](Index, auto) {});
    if (gradient == nullptr) return value;

    const ScratchRows adjoints(loop.circuit.size(), kLanes), later(size_, kLanes);
    std::ranges::fill(later.flat(), 0);
    for (Index t = span_.horizon - 1; t >= 0; --t) {
      std::ranges::fill(adjoints.flat(), 0);
      std::ranges::copy(later.flat(), adjoints[loop.next.front()]);
      std::fill_n(adjoints[loop.reward], lanes_of(index), weight(t));
      loop.circuit.backward(parameters, traces[t], adjoints, gradient);
      std::ranges::copy(adjoints.slice({0, size_}).flat(), later.data);
    }
    return value;
  }

  // With slopes, each step leaves a trace of its own.
  double run(Index index, const ClosedLoop& loop, const double* parameters, bool slopes,
             std::vector<Circuit::Trace>& traces,
             FunctionRef<void(Index, Rows<const double>)> visit) const {
    const ScratchRows states(size_, kLanes);
    std::copy_n(firsts_[index * size_], size_ * kLanes, states.data);
    visit(0, states);
    double total = 0;
    for (Index t = 0; t < span_.horizon; ++t) {
      poll_interrupt();
      Circuit::Trace& trace = traces[slopes ? t : 0];
      trace.noise = noisy_ ? normals(index, t) : Rows<const double>();
      loop.circuit.forward(parameters, states, slopes, trace);
      std::copy_n(trace.values[loop.next.front()], size_ * kLanes, states.data);
      visit(t + 1, states);
      const double* rewards = trace.values[loop.reward];
      total += weight(t) * std::accumulate(rewards, rewards + lanes_of(index), 0.0);
    }
    return total;
  }

  Index lanes_of(Index index) const { return Range{0, count_}.piece(index, kLanes).size(); }
  double weight(Index t) const { return std::pow(span_.gamma, t) / static_cast<double>(count_); }
  // Those after the last step's are for the start.
  Rows<const double> normals(Index index, Index t) const {
    return {normals_[(index * (span_.horizon + 1) + t) * size_], size_, kLanes};
  }

  Span span_;
  Index count_;
  Index size_;
  bool noisy_;
  Table<double> normals_;
  Table<double> firsts_;
};

class Gaussians final : public Predictor {
 public:
  Gaussians(const Starts& starts, Span span) : span_(span) {
    for (Index i = 0; i < starts.means.rows(); ++i) starts_.push_back(start_of(starts, i));
  }

  Forecast forecast(const ClosedLoop& loop, std::span<const double> parameters,
                    ThreadPool& pool) const override {
    const Index size = starts_[0].size(), points = span_.horizon + 1;
    Forecast forecast{Table<double>(points, size), Table<double>(points, size * size)};
    const std::vector<Var> constants(parameters.begin(), parameters.end());
    run(0, loop, {pool, nullptr, parameters.data(), constants.data()}, [&](Index t, Belief& state) {
      std::ranges::transform(state.mean, forecast.means[t], &Var::value);
      std::ranges::transform(state.covariance.flat(), forecast.covariances[t], &Var::value);
    });
    return forecast;
  }

 private:
  Index shares() const override { return std::ssize(starts_); }

  double share(Index index, const ClosedLoop& loop, const double* parameters, double* gradient,
               ThreadPool& pool) const override {
    Reused<Tape> memory;
    Tape& tape = *memory;
    tape.clear();
    const Index count = loop.circuit.parameters(), wires = loop.circuit.size();
    if (gradient != nullptr) require_room(span_.horizon, 30 * wires * wires + 10 * count);
    std::vector<Var> variables(count);
    const Tracing tracing{pool, gradient != nullptr ? &tape : nullptr, parameters,
                          variables.data()};
    for (Index i = 0; i < count; ++i) variables[i] = tracing.variable(parameters[i]);
    const Var total =
        run(index, loop, tracing, [](Index, Belief&) {}) / static_cast<double>(shares());
    if (gradient == nullptr) return total.value;
    tape.reverse(total);
    for (Index i = 0; i < count; ++i) gradient[i] += tape.adjoint(variables[i]);
    tape.clear();  // its rules hold the model's memory
    return total.value;
  }

  Var run(Index index, const ClosedLoop& loop, const Tracing& tracing,
          FunctionRef<void(Index, Belief&)> visit) const {
    Belief state = starts_[index];
    visit(0, state);
    Var total;
    for (Index t = 0; t < span_.horizon; ++t) {
      poll_interrupt();
      const Belief joint = loop.circuit.propagate(state, tracing);
      total = total + std::pow(span_.gamma, t) * joint.mean[loop.reward];
      state = joint.marginal(loop.next);
      visit(t + 1, state);
    }
    return total;
  }

  Span span_;
  std::vector<Belief> starts_;
};

}  // namespace

double Predictor::value(const ClosedLoop& loop, std::span<const double> parameters,
                        std::span<double> gradient, ThreadPool& pool) const {
  Table<double> parts(shares(), 1 + std::ssize(gradient));
  pool.run(shares(), [&](Index index) {
    *parts[index] =
        share(index, loop, parameters.data(), gradient.empty() ? nullptr : parts[index] + 1, pool);
  });
  const std::vector<double> sums = weighted_sum(parts.view(), std::vector(shares(), 1.0), pool);
  std::copy(sums.begin() + 1, sums.end(), gradient.begin());
  return sums[0];
}

std::unique_ptr<Predictor> make_particles(const Starts& starts, Predictor::Span span, Index count,
                                          bool noisy, Random random) {
  return std::make_unique<Particles>(starts, span, count, noisy, random);
}

std::unique_ptr<Predictor> make_gaussians(const Starts& starts, Predictor::Span span) {
  return std::make_unique<Gaussians>(starts, span);
}

}  // namespace policysearch
