#include "parallel/reduce/statistics.hpp"

#include <algorithm>
#include <cstring>

#include "parallel/comm/bytes.hpp"
#include "parallel/comm/clock.hpp"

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

StatisticsExchange::StatisticsExchange(Communicator& job, const Topology& topology, size_t most)
    : first_replica_(topology.first_replica),
      host_of_replica_(topology.host_of_replica()),
      table_bytes_(topology.replicas() * most * sizeof(float)),
      group_(job, topology) {
  std::vector<runtime::Device> devices;
  for (const std::vector<AssignedDevice>& stages : topology.devices) {
    devices.push_back(stages.front().device);
    merged_.push_back(devices.back().allocate_pinned(most * sizeof(float)));
  }
  window_.emplace(group_.ranks(), 2 * table_bytes_, devices);
}

void StatisticsExchange::run(ir::Exchange::Merge merge, size_t count, const std::vector<Value>& replicas) {
  const size_t row_bytes = count * sizeof(float), table = exchanges_++ % 2 * table_bytes_;
  std::vector<runtime::Event> downloaded(replicas.size());
  for (size_t i = 0; i < replicas.size(); ++i) {
    const std::span<std::byte> row = window_->view(i).subspan(table + (first_replica_ + i) * row_bytes, row_bytes);
    replicas[i].queue.read(replicas[i].buffer, 0, row, &downloaded[i]);
    replicas[i].queue.flush();
  }
  for (const runtime::Event& event : downloaded) event.wait();
  const Stopwatch exposed;
  const std::span<std::byte> rows = window_->view().subspan(table, host_of_replica_.size() * row_bytes);
  group_.barrier();
  if (!group_.is_whole_job()) {
    if (group_.ranks().rank() == 0) gather_across_hosts(rows, row_bytes);
    group_.barrier();
  }
  const std::vector<float> merged = merge_statistics(merge, as_floats(rows), count);
  for (size_t i = 0; i < replicas.size(); ++i) {
    std::memcpy(merged_[i].bytes().data(), merged.data(), row_bytes);
    replicas[i].queue.write(replicas[i].buffer, 0, merged_[i].bytes().first(row_bytes));
  }
  exposed_seconds_ += exposed.seconds();
}

void StatisticsExchange::gather_across_hosts(std::span<std::byte> rows, size_t row_bytes) const {
  Communicator& hosts = *group_.rail();
  std::string own;
  for (size_t replica = 0; replica < host_of_replica_.size(); ++replica) {
    if (host_of_replica_[replica] == hosts.rank())
      own += as_text<std::byte>(rows.subspan(replica * row_bytes, row_bytes));
  }
  const std::vector<std::string> of_host = hosts.gather_all(own);
  std::vector<size_t> taken(of_host.size());
  for (size_t replica = 0; replica < host_of_replica_.size(); ++replica) {
    const int host = host_of_replica_[replica];
    std::memcpy(&rows[replica * row_bytes], &of_host[host][taken[host]++ * row_bytes], row_bytes);
  }
}

}  // namespace convoy::parallel
