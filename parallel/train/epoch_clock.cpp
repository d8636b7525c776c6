#include "parallel/train/epoch_clock.hpp"

#include "parallel/comm/bytes.hpp"

namespace convoy::parallel {

void report_times(const EpochTimes& mine, Communicator& communicator, EpochReport& report) {
  const std::vector<EpochTimes> ranks = gather_values<EpochTimes>(communicator, {mine});
  double longest = 0;
  const auto count = static_cast<double>(ranks.size());
  for (int rank = 0; rank < std::ssize(ranks); ++rank) {
    const EpochTimes& times = ranks[rank];
    longest = std::max(longest, times.whole);
    report.data_seconds += times.data / count;
    report.communication_seconds += times.communication / count;
    report.compute_seconds += (times.whole - times.data - times.communication) / count;
    if (times.communication < ranks[report.slowest_rank].communication) report.slowest_rank = rank;
  }
  report.images_per_second = static_cast<double>(report.train_samples) / longest;
}

}  // namespace convoy::parallel
