#include "parallel/reduce/all_reduce.hpp"

#include <algorithm>

#include "parallel/replica/replicas.hpp"

namespace convoy::parallel {

AllReduce::AllReduce(const Participants& participants, OpenTransport& open) : endpoints_(participants.endpoints) {
  do {
    const int lane = static_cast<int>(lanes_.size());
    lanes_.emplace_back().transport = open(participants, lane);
  } while (overlaps_backward() && std::ssize(lanes_) < participants.topology.lanes);
}

std::vector<Run> AllReduce::group_buckets(int buckets) const {
  const int each = overlaps_backward() ? 1 : buckets;
  std::vector<Run> groups;
  for (int first = 0; first < buckets; first += each) groups.push_back({first, first + each});
  return groups;
}

AllReduce::Lane& AllReduce::take_lane(const Message& message) {
  Lane& emptiest = *std::ranges::min_element(lanes_, {}, &Lane::bytes);
  emptiest.bytes += message.bytes();
  return emptiest;
}

void AllReduce::start(Message& message) {
  Lane& lane = take_lane(message);
  lane.thread.post([&lane, &message] { lane.transport->all_reduce(message); });
}

void AllReduce::run(Message& message) {
  Lane& lane = take_lane(message);
  lane.thread.wait();
  lane.transport->all_reduce(message);
}

void AllReduce::wait() {
  for (Lane& lane : lanes_) {
    lane.thread.wait();
    lane.bytes = 0;
  }
}

void AllReduce::settle() noexcept {
  for (Lane& lane : lanes_) {
    lane.thread.settle();
    lane.bytes = 0;
  }
  for (const Endpoint& endpoint : endpoints_) {
    parallel::settle(endpoint.outgoing);
    parallel::settle(endpoint.incoming);
  }
}

}  // namespace convoy::parallel
