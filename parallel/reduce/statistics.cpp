#include "parallel/reduce/statistics.hpp"

#include "parallel/comm/bytes.hpp"

namespace convoy::parallel {
namespace {

// Variances are merged around the common mean, which stays exact where sums of squares would cancel.
void merge_channel(std::span<const float> all, size_t channels, size_t channel, std::span<float> merged) {
  double count = 0, sum = 0, spread = 0;
  for (size_t at = channel; at < all.size(); at += 3 * channels) {
    count += all[at + 2 * channels];
    sum += double{all[at + 2 * channels]} * all[at];
  }
  if (count == 0) return;
  const double mean = sum / count;
  for (size_t at = channel; at < all.size(); at += 3 * channels) {
    spread += all[at + 2 * channels] * (all[at + channels] + (all[at] - mean) * (all[at] - mean));
  }
  merged[channel] = static_cast<float>(mean);
  merged[channels + channel] = static_cast<float>(spread / count);
  merged[2 * channels + channel] = static_cast<float>(count);
}

}  // namespace

std::vector<float> merge_statistics(ir::Exchange::Merge merge, std::span<const float> all, size_t count) {
  std::vector<float> merged(count);
  if (merge == ir::Exchange::Merge::moments) {
    for (size_t channel = 0; channel < count / 3; ++channel) merge_channel(all, count / 3, channel, merged);
    return merged;
  }
  for (size_t i = 0; i < count; ++i) {
    double sum = 0;
    for (size_t at = i; at < all.size(); at += count) sum += all[at];
    merged[i] = static_cast<float>(sum);
  }
  return merged;
}

void exchange_statistics(ir::Exchange::Merge merge, size_t count, const std::vector<PausedPlan>& replicas,
                         Communicator& communicator) {
  std::vector<float> mine(replicas.size() * count);
  for (size_t i = 0; i < replicas.size(); ++i) {
    replicas[i].queue.read_and_wait(replicas[i].value, 0,
                                    std::as_writable_bytes(std::span(mine).subspan(i * count, count)));
  }
  const std::vector<float> merged = merge_statistics(merge, gather_values(communicator, mine), count);
  for (const PausedPlan& replica : replicas)
    replica.queue.write_and_wait(replica.value, 0, std::as_bytes(std::span(merged)));
}

}  // namespace convoy::parallel
