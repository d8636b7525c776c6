#include "core/data/feed/order.hpp"

#include <algorithm>
#include <bit>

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

}  // namespace convoy::data
