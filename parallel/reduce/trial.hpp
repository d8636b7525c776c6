#pragma once

#include <functional>

#include "parallel/reduce/all_reduce.hpp"

namespace convoy::parallel {

// Checks and times allreduces of the participants' own buckets. It overwrites them, but
// leaves zeros wherever there were zeros. Calls are collective, and give the same answer on every rank.
class Trial {
 public:
  // It uses the buckets that start within `most_bytes`.
  Trial(const Participants& participants, size_t most_bytes);

  // Adds up known values, and counts those that come out wrong on any device of the job.
  int64_t count_wrong(AllReduce& all_reduce);
  // From device to device.
  void run(AllReduce& all_reduce);

 private:
  const Participants& participants_;
  int buckets_ = 0;
  SumOrder order_;
};

// Collective. The median of `repeats` calls, each timed on the slowest rank.
double median_milliseconds(Communicator& ranks, int repeats, const std::function<void()>& work);

}  // namespace convoy::parallel
