#pragma once

#include <cstdint>

namespace convoy::data {

// One epoch's order of samples. Any position is found in constant time and with no table, so a rank pays only for its
// own share and an epoch starts at no cost.
class EpochOrder {
 public:
  EpochOrder(int64_t samples, bool shuffle, uint64_t seed, int epoch);

  int64_t sample_at(int64_t position) const;

 private:
  uint64_t samples_;
  bool shuffle_;
  uint64_t key_;
  int low_bits_, high_bits_;
};

}  // namespace convoy::data
