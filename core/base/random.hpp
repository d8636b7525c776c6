#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numbers>

namespace convoy::base {

// What a stream is for. The numbers decide every seeded result, so they never change.
enum class RandomUse : uint64_t { weights = 1, shuffle = 2, augment = 3, dropout = 4, val_split = 5, synthetic = 6 };

// SplitMix64's finaliser. kernels/common/random.cl has the same function.
constexpr uint64_t mix_bits(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
  return x ^ x >> 31;
}

constexpr uint64_t extend_key(uint64_t key, uint64_t part) {
  return mix_bits(key + (part + 1) * 0x9e3779b97f4a7c15ULL);
}

// A counter-based stream: its values depend on its key (seed, use, epoch, sample), never on rank or thread.
class Random {
 public:
  Random(uint64_t seed, RandomUse use, std::initializer_list<uint64_t> parts = {})
      : key_(extend_key(mix_bits(seed), static_cast<uint64_t>(use))) {
    for (const uint64_t part : parts) key_ = extend_key(key_, part);
  }

  uint64_t key() const { return key_; }
  uint64_t bits() { return extend_key(key_, counter_++); }
  uint64_t below(uint64_t limit) { return bits() % limit; }
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  uint64_t key_;
  uint64_t counter_ = 0;
};

}  // namespace convoy::base
