#pragma once

#include <memory>

#include "parallel/comm/clock.hpp"
#include "parallel/reduce/message.hpp"
#include "parallel/setup/timeline.hpp"
#include "parallel/setup/topology.hpp"

namespace convoy::parallel {

// A device as a transport sees it. Results have a queue of their own, or they would wait behind later buckets.
struct Endpoint {
  AssignedDevice assigned;
  runtime::Queue outgoing, incoming;
  DeviceArray buckets;  // the gradients that it will add up

  // For a wait that may last most of a step. A GPU's driver would spin on a core that the data loader needs.
  void wait_idly(const runtime::Event& event, double longest_sleep_seconds = 1e-3) const {
    if (assigned.device.abilities().kind == runtime::DeviceKind::cpu) return event.wait();
    for (const Stopwatch waited; !event.done();) back_off(waited, longest_sleep_seconds);
  }
};

// Who takes part in an allreduce: one device of each replica in the job.
struct Participants {
  Communicator& ranks;
  const Topology& topology;
  Timeline& timeline;
  std::vector<Endpoint> endpoints;  // this rank's

  std::vector<runtime::Device> devices() const {
    std::vector<runtime::Device> devices;
    for (const Endpoint& endpoint : endpoints) devices.push_back(endpoint.assigned.device);
    return devices;
  }
  size_t bytes() const { return Message{.replicas = {{.result = endpoints.front().buckets}}}.bytes(); }
};

// A route by which gradients are added up. It touches a buffer only through its own device's queues. One thread at a
// time may use it, so a rank opens one for each lane.
class Transport {
 public:
  virtual ~Transport() = default;

  // Collective. Waits for the `ready` events and for the other ranks, but not for the `done` events that it sets.
  virtual void all_reduce(Message& message) = 0;
  // Whether it runs well beside backward, a bucket at a time. If not, it gets all buckets in one message.
  virtual bool overlaps_backward() const = 0;
  virtual uint64_t device_bytes() const = 0;  // that it holds on each device
};

// Collective. If the transport cannot work, all ranks throw the reason. `lane` names its track in the timeline.
using OpenTransport = std::unique_ptr<Transport>(const Participants& participants, int lane);

}  // namespace convoy::parallel
