#pragma once

#include <memory>

#include "core/base/log.hpp"
#include "parallel/comm/descriptors.hpp"

namespace convoy::parallel {

// Zeroed memory that the ranks of a host share. It has no name, so it ends with its last user however that ends,
// and the size of /dev/shm does not limit it.
class SharedMemory {
 public:
  // Collective. If it fails on any rank, all throw.
  SharedMemory(Communicator& host, size_t bytes);

  // Each call gives other addresses for the same pages.
  std::shared_ptr<std::byte> map() const;

 private:
  Descriptor file_;
  size_t bytes_;
};

// Collective. Each rank's host, numbered from 0 in the order of their first ranks. Ranks that cannot share memory,
// as in separate containers, count as separate hosts, with a warning.
std::vector<int> find_hosts(Communicator& communicator, const base::Log& log);

}  // namespace convoy::parallel
