#include "policysearch/experience/replay.hpp"

#include <cstring>
#include <limits>

#include "policysearch/env/environment.hpp"

namespace policysearch {
namespace {

constexpr Index kRewardAt = 1;
constexpr Index kActionAt = kRewardAt + sizeof(double);

// Rows are packed, so their members are not aligned.
template <class Stored, class T>
void pack(const T* values, Index count, std::uint8_t* target) {
  for (Index i = 0; i < count; ++i) {
    using Limits = std::numeric_limits<Stored>;
    const auto value =
        static_cast<Stored>(std::clamp<double>(values[i], Limits::lowest(), Limits::max()));
    std::memcpy(target + i * sizeof(Stored), &value, sizeof(Stored));
  }
}

template <class Stored, class T>
void unpack(const std::uint8_t* source, Index count, T* values) {
  for (Index i = 0; i < count; ++i) {
    Stored value;
    std::memcpy(&value, source + i * sizeof(Stored), sizeof(Stored));
    values[i] = value;
  }
}

}  // namespace

Replay::Replay(const Spaces& spaces, Index count, Index capacity, bool keeps_log_probs)
    : observation_size_(spaces.observation.size()),
      action_size_(spaces.action.size()),
      item_size_(spaces.observation.item_size),
      keeps_log_probs_(keeps_log_probs),
      ring_rows_(ceil_div(capacity, count) + 1),
      rings_(count) {
  lay_out();
}

void Replay::lay_out() {
  observation_at_ = kActionAt + (action_size_ + (keeps_log_probs_ ? 1 : 0)) * Index{sizeof(float)};
  row_size_ = observation_at_ + observation_size_ * item_size_;
  require_memory(static_cast<double>(ring_rows_) * static_cast<double>(row_size_) *
                     static_cast<double>(rings_.size()),
                 "The replay memory", "Lower replay_size.");
  for (Ring& ring : rings_) ring.bytes.reserve(ring_rows_ * row_size_);
  encoded_.resize(observation_size_ * item_size_);
}

void Replay::encode(const double* observation, std::uint8_t* target) const {
  if (item_size_ == 1) return pack<std::uint8_t>(observation, observation_size_, target);
  if (item_size_ == 4) return pack<float>(observation, observation_size_, target);
  pack<double>(observation, observation_size_, target);
}

void Replay::decode(const std::uint8_t* source, double* observation) const {
  if (item_size_ == 1) return unpack<std::uint8_t>(source, observation_size_, observation);
  if (item_size_ == 4) return unpack<float>(source, observation_size_, observation);
  unpack<double>(source, observation_size_, observation);
}

std::uint8_t* Replay::open_row(Ring& ring, const double* observation) const {
  ring.newest = ring.bytes.empty() ? 0 : (ring.newest + 1) % ring_rows_;
  if (ring.newest == rows(ring)) ring.bytes.resize(ring.bytes.size() + row_size_);
  std::uint8_t* row = &ring.bytes[ring.newest * row_size_];
  *row = kIdle;
  encode(observation, row + observation_at_);
  return row;
}

void Replay::add(Index environment, const Transitions& steps, Index row) {
  Ring& ring = rings_[environment];
  // Comparing, and not trusting the flags, is right even for a caller who resets without saying so.
  encode(steps.observations[row], encoded_.data());
  std::uint8_t* target = ring.bytes.data() + ring.newest * row_size_;
  if (ring.bytes.empty() || *target != kIdle ||
      std::memcmp(target + observation_at_, encoded_.data(), encoded_.size()) != 0) {
    target = open_row(ring, steps.observations[row]);
  }
  *target = *steps.outcomes[row];
  pack<double>(steps.rewards[row], 1, target + kRewardAt);
  pack<float>(steps.actions[row], action_size_, target + kActionAt);
  if (keeps_log_probs_)
    pack<float>(steps.log_probs[row], 1, target + observation_at_ - sizeof(float));
  if ((*target & kTerminated) == 0) open_row(ring, steps.next_observations[row]);
  used_rings_ = std::max(used_rings_, environment + 1);
  most_rows_ = std::max(most_rows_, rows(ring));
}

void Replay::sample(Random& random, Transitions& batch) const {
  // Candidates are drawn ahead, so that their cache misses overlap.
  struct Candidate {
    const std::uint8_t* row;
    const std::uint8_t* next;
  };
  std::array<Candidate, 64> candidates;
  for (Index filled = 0; filled < batch.size();) {
    const Index wanted = std::min(std::ssize(candidates), batch.size() - filled);
    for (Index found = 0; found < wanted;) {
      const Buffer<std::uint8_t>& bytes =
          rings_[used_rings_ > 1 ? random.below(used_rings_) : 0].bytes;
      const Index at = random.below(most_rows_) * row_size_;
      if (at >= std::ssize(bytes)) continue;
      const Index next = at + row_size_ < std::ssize(bytes) ? at + row_size_ : 0;
      __builtin_prefetch(&bytes[at]);
      __builtin_prefetch(&bytes[next + row_size_ - 1]);
      candidates[found++] = {&bytes[at], &bytes[next]};
    }
    for (const auto& [row, next] : std::span(candidates).first(wanted)) {
      if (*row == kIdle) continue;
      *batch.outcomes[filled] = *row;
      unpack<double>(row + kRewardAt, 1, batch.rewards[filled]);
      unpack<float>(row + kActionAt, action_size_, batch.actions[filled]);
      if (keeps_log_probs_)
        unpack<float>(row + observation_at_ - sizeof(float), 1, batch.log_probs[filled]);
      decode(row + observation_at_, batch.observations[filled]);
      decode(((*row & kTerminated) != 0 ? row : next) + observation_at_,
             batch.next_observations[filled++]);
    }
  }
}

void Replay::persist(const Archive& archive) {
  archive.value("item_size", item_size_);
  archive.require(item_size_ == 1 || item_size_ == 4 || item_size_ == 8, "item_size");
  archive.value("used_rings", used_rings_);
  archive.require(0 <= used_rings_ && used_rings_ <= std::ssize(rings_), "used_rings");
  if (archive.is_reading()) {
    for (Ring& ring : rings_) ring = {};
    lay_out();
  }
  most_rows_ = 0;
  for (Index index = 0; index < used_rings_; ++index) {
    Ring& ring = rings_[index];
    const Archive part = archive / std::to_string(index);
    part.growing("rows", ring.bytes);
    part.value("newest", ring.newest);
    part.require(std::ssize(ring.bytes) % row_size_ == 0 && rows(ring) <= ring_rows_ &&
                     0 <= ring.newest && ring.newest < std::max<Index>(rows(ring), 1),
                 "rows");
    most_rows_ = std::max(most_rows_, rows(ring));
  }
}

}  // namespace policysearch
