#pragma once

#include "core/data/feed/order.hpp"

namespace convoy::data {

// One epoch's order for samples that are cheapest to read one after another, as those of shards on a network are.
//
// The set is cut into runs of neighbours, and the shuffled runs are shared out among many streams. Each place in the
// global batch draws from a few streams of its own. So a batch holds about one sample of each run that it touches, and
// a rank, which keeps its places from step to step, reads whole runs that no other rank wants. As in EpochOrder, any
// position is found with no table, and nothing depends on the layout.
class RunOrder {
 public:
  static constexpr int64_t run_samples = 32, least_streams = 1024;

  struct Place {
    int64_t sample = 0;
    int run = 0;  // above 0: its stream has just come here, and will take so many neighbours from `sample` on
  };

  RunOrder(int64_t samples, int64_t batch_size, uint64_t seed, int epoch);

  Place at(int64_t position) const;

 private:
  int64_t sample_in_list(int64_t place) const;

  int64_t samples_, batch_size_;
  int64_t streams_each_, streams_, rounds_;  // in a round, each stream gives one sample
  int64_t whole_runs_;
  EpochOrder run_order_;
  uint64_t key_;
};

}  // namespace convoy::data
