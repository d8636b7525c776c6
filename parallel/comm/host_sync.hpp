#pragma once

// A barrier and a mutex for ranks of one host, in memory that they share. Making one is collective. Those who wait
// sleep until they are woken, since polling would take a CPU device's cores from its backward pass. They throw if the
// job is abandoned meanwhile.

#include <functional>
#include <memory>

#include "parallel/comm/communicator.hpp"

namespace convoy::parallel {

class HostBarrier {
 public:
  explicit HostBarrier(Communicator& host);

  void wait();
  // Waits for all ranks, and then until each task has been run by one of them. A rank that wakes late finds its share
  // done, and delays nobody.
  void share(size_t tasks, const std::function<void(size_t task)>& run);

 private:
  Communicator& host_;
  std::shared_ptr<std::byte> memory_;
};

class HostMutex {
 public:
  explicit HostMutex(std::shared_ptr<Communicator> ranks);

  void lock();
  void unlock();

 private:
  std::shared_ptr<Communicator> ranks_;
  std::shared_ptr<std::byte> memory_;
};

}  // namespace convoy::parallel
