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
    // What was loaded ahead of a short epoch may have taken longer than the epoch.
    const double data = std::min(times.data, std::max(times.whole - times.communication, 0.0));
    report.data_seconds += data / count;
    report.communication_seconds += times.communication / count;
    report.compute_seconds += (times.whole - data - times.communication) / count;
    if (times.communication < ranks[report.slowest_rank].communication) report.slowest_rank = rank;
  }
  report.images_per_second = static_cast<double>(report.train_samples) / longest;
}

}  // namespace convoy::parallel
