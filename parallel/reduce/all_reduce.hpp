#pragma once

#include <deque>

#include "parallel/comm/worker.hpp"
#include "parallel/reduce/transport.hpp"

namespace convoy::parallel {

// A transport in several lanes, each a thread that takes one message at a time: while one copies, another adds and a
// third waits for the network. All ranks give their messages in one order, so each takes the same lane everywhere.
class AllReduce {
 public:
  // Collective. If the transport cannot work, all ranks throw the reason.
  AllReduce(const Participants& participants, OpenTransport& open);
  ~AllReduce() { settle(); }

  bool overlaps_backward() const { return lanes_.front().transport->overlaps_backward(); }
  // The buckets, in the groups that should be one message each.
  std::vector<Run> group_buckets(int buckets) const;
  uint64_t device_bytes() const { return lanes_.size() * lanes_.front().transport->device_bytes(); }

  void start(Message& message);
  // On the calling thread, which would only wait for the last message anyway, and so spares a thread's waking.
  void run(Message& message);
  // Until every message has its `done` events. Throws a lane's error.
  void wait();
  // After an error: waits until the lanes and their queues are done with all messages and memory.
  void settle() noexcept;

 private:
  struct Lane {
    std::unique_ptr<Transport> transport;
    size_t bytes = 0;  // since the last wait()
    Worker thread;
  };

  Lane& take_lane(const Message& message);

  const std::vector<Endpoint> endpoints_;
  std::deque<Lane> lanes_;
};

}  // namespace convoy::parallel
