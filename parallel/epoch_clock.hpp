#pragma once

#include "parallel/bytes.hpp"
#include "parallel/clock.hpp"
#include "parallel/stepper.hpp"

namespace convoy::parallel {

// Where an epoch's time goes, from now until its last step. A resumed epoch has `samples_before`.
class EpochClock {
 public:
  EpochClock(const Stepper& stepper, int64_t samples_before)
      : stepper_(stepper),
        samples_before_(samples_before),
        data_before_(stepper.data_seconds()),
        communication_before_(stepper.communication_seconds()) {}

  // Collective. Times are means over the ranks, and the slowest rank is the one that waited least for the others.
  void fill_in(EpochReport& report, Communicator& communicator) const {
    struct Times {
      double whole, data, communication;
    };
    const std::vector<Times> ranks =
        gather_values<Times>(communicator, {{watch_.seconds(), stepper_.data_seconds() - data_before_,
                                             stepper_.communication_seconds() - communication_before_}});
    double longest = 0;
    const auto count = static_cast<double>(ranks.size());
    for (int rank = 0; rank < std::ssize(ranks); ++rank) {
      const Times& times = ranks[rank];
      longest = std::max(longest, times.whole);
      report.data_seconds += times.data / count;
      report.communication_seconds += times.communication / count;
      report.compute_seconds += (times.whole - times.data - times.communication) / count;
      if (times.communication < ranks[report.slowest_rank].communication) report.slowest_rank = rank;
    }
    report.images_per_second = static_cast<double>(report.train_samples - samples_before_) / longest;
  }

 private:
  const Stepper& stepper_;
  const int64_t samples_before_;
  const double data_before_, communication_before_;
  const Stopwatch watch_;
};

}  // namespace convoy::parallel
