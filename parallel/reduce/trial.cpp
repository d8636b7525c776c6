#include "parallel/reduce/trial.hpp"

#include <algorithm>
#include <numeric>

#include "parallel/comm/bytes.hpp"
#include "parallel/comm/clock.hpp"

namespace convoy::parallel {
namespace {

// Small whole numbers, whose sums are exact in any order. They differ between places, buckets and replicas.
std::vector<float> known_values(const runtime::Buffer& buffer, int bucket, int factor) {
  constexpr size_t period = 251;
  std::vector<float> values(buffer.size() / sizeof(float));
  for (size_t i = 0; i < std::min(period, values.size()); ++i)
    values[i] = static_cast<float>((i + bucket) % period * factor);
  for (size_t at = period; at < values.size(); at *= 2) {
    std::copy_n(values.data(), std::min(at, values.size() - at), &values[at]);
  }
  return values;
}

int factor_of(int replica) { return replica % 7 + 1; }

}  // namespace

Trial::Trial(const Participants& participants, size_t most_bytes) : participants_(participants) {
  const DeviceArray& buckets = participants.endpoints.front().buckets;
  for (size_t bytes = 0; buckets_ < std::ssize(buckets) && bytes < most_bytes; ++buckets_)
    bytes += buckets[buckets_].size();
  const Topology& topology = participants.topology;
  Assignment one_each;
  for (int replica = 0; replica < topology.replicas(); ++replica) one_each.push_back({replica, replica + 1});
  order_ =
      plan_sum_order(one_each, topology.host_of_replica(), topology.host_of_rank[participants.ranks.rank()], false);
}

void Trial::run(AllReduce& all_reduce) {
  if (buckets_ == 0) return;
  std::vector<Message> messages;
  for (const Run group : all_reduce.group_buckets(buckets_)) {
    messages.push_back({.order = &order_});
    for (const Endpoint& endpoint : participants_.endpoints) {
      const DeviceArray array(endpoint.buckets.begin() + group.first, endpoint.buckets.begin() + group.end);
      messages.back().replicas.push_back({{array}, array});
    }
  }
  try {
    for (Message& message : std::span(messages).first(messages.size() - 1)) all_reduce.start(message);
    all_reduce.run(messages.back());
    all_reduce.wait();
  } catch (const std::exception& error) {
    // The lanes must be done with the messages, and the other ranks must not wait for this one.
    participants_.ranks.abandon(name_rank(participants_.ranks.rank()) + ": " + error.what());
    all_reduce.settle();
    throw;
  }
  for (const Endpoint& endpoint : participants_.endpoints) endpoint.incoming.finish();
}

int64_t Trial::count_wrong(AllReduce& all_reduce) {
  int replica = participants_.topology.first_replica, all_factors = 0;
  for (int other = 0; other < participants_.topology.replicas(); ++other) all_factors += factor_of(other);
  for (const Endpoint& endpoint : participants_.endpoints) {
    for (int bucket = 0; bucket < buckets_; ++bucket) {
      const std::vector<float> values = known_values(endpoint.buckets[bucket], bucket, factor_of(replica));
      endpoint.incoming.write_and_wait(endpoint.buckets[bucket], 0, std::as_bytes(std::span(values)));
    }
    ++replica;
  }
  run(all_reduce);
  int64_t wrong = 0;
  for (const Endpoint& endpoint : participants_.endpoints) {
    for (int bucket = 0; bucket < buckets_; ++bucket) {
      const std::vector<float> expected = known_values(endpoint.buckets[bucket], bucket, all_factors);
      std::vector<float> found(expected.size());
      endpoint.incoming.read_and_wait(endpoint.buckets[bucket], 0, std::as_writable_bytes(std::span(found)));
      endpoint.incoming.fill(endpoint.buckets[bucket], 0);
      if (as_text<float>(found) == as_text<float>(expected)) continue;
      for (size_t i = 0; i < found.size(); ++i) wrong += found[i] != expected[i] ? 1 : 0;
    }
    endpoint.incoming.finish();
  }
  const std::vector<int64_t> of_ranks = gather_values<int64_t>(participants_.ranks, {wrong});
  return std::reduce(of_ranks.begin(), of_ranks.end());
}

double median_milliseconds(Communicator& ranks, int repeats, const std::function<void()>& work) {
  std::vector<double> times;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    ranks.gather_all({});
    const Stopwatch watch;
    work();
    times.push_back(largest_of_ranks(ranks, 1000 * watch.seconds()));
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace convoy::parallel
