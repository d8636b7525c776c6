#include "core/data/feed/order.hpp"

#include <algorithm>
#include <bit>

#include "core/base/error.hpp"
#include "core/base/random.hpp"

namespace convoy::data {

EpochOrder::EpochOrder(int64_t samples, bool shuffle, uint64_t seed, int epoch)
    : samples_(samples),
      shuffle_(shuffle),
      key_(base::Random(seed, base::RandomUse::shuffle, {static_cast<uint64_t>(epoch)}).key()) {
  constexpr int least_bits = 8;  // narrower halves mix poorly
  const int bits = std::max(least_bits, static_cast<int>(std::bit_width(samples_ - 1)));
  low_bits_ = bits / 2;
  high_bits_ = bits - low_bits_;
}

// A Feistel network permutes the numbers below a power of two. Applying it again until the result is a sample's
// number permutes the samples.
int64_t EpochOrder::sample_at(int64_t position) const {
  if (!shuffle_) return position;
  const uint64_t low_mask = (uint64_t{1} << low_bits_) - 1, high_mask = (uint64_t{1} << high_bits_) - 1;
  constexpr uint64_t rounds = 6;
  uint64_t value = position;
  do {
    uint64_t low = value & low_mask, high = value >> low_bits_;
    for (uint64_t round = 0; round < rounds; round += 2) {
      high = (high + base::extend_key(key_, low * rounds + round)) & high_mask;
      low = (low + base::extend_key(key_, high * rounds + round + 1)) & low_mask;
    }
    value = high << low_bits_ | low;
  } while (value >= samples_);
  return static_cast<int64_t>(value);
}

Sampler::Sampler(const Dataset& dataset, config::Sampling sampling, bool shuffle, uint64_t seed)
    : samples_(dataset.info().samples), shuffle_(shuffle), seed_(seed) {
  if (sampling == config::Sampling::uniform) return;
  const config::TargetInfo& target = dataset.info().target;
  base::require(target.is_label(), "data.sampling: balanced needs one class for each sample, but the data has " +
                                       target.text() + "; weight the loss instead");
  for (int64_t sample = 0; sample < samples_; ++sample) {
    const int label = dataset.label(sample);
    if (label >= std::ssize(classes_)) classes_.resize(label + 1);
    if (label >= 0) classes_[label].push_back(sample);
  }
  std::erase_if(classes_, [](const auto& members) { return members.empty(); });
  base::require(!classes_.empty(), "data.sampling: every label is the ignore_index; check that key");
}

int64_t Sampler::sample_for(int epoch, int64_t ticket) const {
  if (classes_.empty()) return ticket;
  const uint64_t drawn = static_cast<uint64_t>(epoch - 1) * samples_ + ticket;
  const uint64_t own_class = drawn % classes_.size(), turn = drawn / classes_.size();
  const std::vector<int64_t>& members = classes_[own_class];
  const uint64_t key = base::Random(seed_, base::RandomUse::shuffle, {own_class, turn / members.size()}).key();
  return members[EpochOrder(std::ssize(members), shuffle_, key, 0)
                     .sample_at(static_cast<int64_t>(turn % members.size()))];
}

}  // namespace convoy::data
