#pragma once

#include <vector>

#include "core/runtime/discovery.hpp"

namespace convoy::runtime {

struct HostCores {
  int own = 1;       // that this process may run on
  int launcher = 1;  // that the process which started it may run on

  static HostCores of_this_process();
};

// A CPU device cut into equal parts, and the part behind each of a caller's devices.
struct CoreShare {
  int units_each = 1;
  std::vector<int> parts;
};

// Unless it is told otherwise, PoCL reports all of the host's cores, even in a rank that is bound to one. A caller
// therefore takes no more units than it has cores, nor more than its share of the job's.
CoreShare share_cores(int compute_units, const HostCores& cores, const DeviceShare& share);

}  // namespace convoy::runtime
