#pragma once

#include "parallel/checkpoint/checkpoint.hpp"
#include "parallel/comm/clock.hpp"
#include "parallel/step/train_step.hpp"
#include "parallel/train/reports.hpp"

namespace convoy::parallel {

// Where the time of an epoch's steps goes on this rank. A resumed epoch starts from its checkpoint's times.
class EpochClock {
 public:
  EpochClock(const TrainStep& train_step, const EpochTimes& before)
      : train_step_(train_step),
        before_(before),
        data_at_start_(train_step.data_seconds()),
        communication_at_start_(train_step.communication_seconds()) {}

  EpochTimes read() const {
    return {before_.whole + watch_.seconds(), before_.data + train_step_.data_seconds() - data_at_start_,
            before_.communication + train_step_.communication_seconds() - communication_at_start_};
  }

 private:
  const TrainStep& train_step_;
  const EpochTimes before_;
  const double data_at_start_, communication_at_start_;
  const Stopwatch watch_;
};

// Collective. Times are means over the ranks, and the slowest rank is the one that waited least for the others.
void report_times(const EpochTimes& mine, Communicator& communicator, EpochReport& report);

}  // namespace convoy::parallel
