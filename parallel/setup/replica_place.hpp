#pragma once

#include <string>

namespace convoy::parallel {

struct ReplicaPlace {
  int rank = 0;
  std::string host, device;
  int device_number = 0, compute_units = 0;
  std::string driver;  // of its first device
};

}  // namespace convoy::parallel
