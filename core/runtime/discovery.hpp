#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/runtime/device.hpp"

namespace convoy::runtime {

struct FoundDevice {
  int number = 0;  // as `convoy devices` prints it
  Abilities abilities;
  std::string hardware_id;             // UUID or PCI address, equal wherever one GPU is listed twice; empty if unknown
  bool is_outdated = false;            // its driver offers less than OpenCL 1.2
  std::optional<uint64_t> free_bytes;  // where the driver tells
};

// Every platform's devices, GPUs first. Throws base::InputError, with the cure, if there is none.
std::vector<FoundDevice> find_devices();

// The part of each device that a caller takes. Ranks that share a CPU take different cores of it.
struct DeviceShare {
  int split = 1;    // Devices returned for each number: sub-devices where there are enough cores, else aliases
  int sharer = 0;   // this caller's place among...
  int sharers = 1;  // ...those on the host who use the same device
  bool own_contexts = false;  // a context for each Device
};

// Devices of one platform share a context, unless `share` says otherwise.
std::vector<Device> open_devices(const std::vector<int>& numbers, const DeviceShare& share = {});

}  // namespace convoy::runtime
