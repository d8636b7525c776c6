#pragma once

#include "core/data/dataset.hpp"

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

// Which samples make up an epoch. The epoch's order deals out a ticket for each sample of the set, and under uniform
// sampling a ticket is the sample of its number. Under balanced sampling the tickets of all epochs go round the
// classes, and each class goes through all its samples, in a new order each time, before it repeats one.
class Sampler {
 public:
  // Throws base::InputError if there are no classes to balance.
  Sampler(const Dataset& dataset, config::Sampling sampling, bool shuffle, uint64_t seed);

  int64_t sample_for(int epoch, int64_t ticket) const;

 private:
  int64_t samples_;
  bool shuffle_;
  uint64_t seed_;
  std::vector<std::vector<int64_t>> classes_;  // the samples of each that has any; empty under uniform sampling
};

}  // namespace convoy::data
