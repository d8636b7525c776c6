#include "core/data/images/checksum.hpp"

#include <array>
#include <cstring>

#include "core/base/random.hpp"

namespace convoy::data {

// Each lane folds two words at a time into its state, by a 128-bit product. The lanes keep the multiplier busy.
uint64_t checksum(std::span<const std::byte> words, uint64_t key) {
  const auto word = [&](size_t at) {
    uint64_t value = 0;
    std::memcpy(&value, words.data() + at, sizeof value);
    return value;
  };
  const uint64_t mask = base::extend_key(key, words.size());
  std::array<uint64_t, 4> lanes{~mask, mask * 3, mask * 5, mask * 7};
  size_t at = 0;
  while (at + 16 * lanes.size() <= words.size()) {
#pragma GCC unroll 4
    for (uint64_t& lane : lanes) {
      const __uint128_t product = __uint128_t{word(at) ^ lane} * (word(at + 8) ^ mask);
      lane = static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
      at += 16;
    }
  }
  uint64_t sum = 0;
  for (size_t lane = 0; lane < lanes.size(); ++lane) sum += base::mix_bits(lanes[lane] + lane);
  for (; at < words.size(); at += 8) sum += base::mix_bits(word(at) ^ mask * (at + 1));
  return sum;
}

}  // namespace convoy::data
