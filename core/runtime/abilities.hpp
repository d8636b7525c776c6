#pragma once

#include <cstdint>
#include <string>

namespace convoy::runtime {

enum class DeviceKind { gpu, accelerator, cpu };

// Each level includes those before it.
enum class MatrixUnits { none, nvidia_mma, nvidia_wgmma };

// Everything that a choice of kernel may depend on. A plain value, so plans can be made with no device.
struct Abilities {
  std::string name, vendor, platform, driver;
  DeviceKind kind = DeviceKind::cpu;
  int compute_units = 1;
  int clock_mhz = 0;
  int max_work_group = 64;
  int vector_width = 4;  // floats in a native vector
  uint64_t local_bytes = 16 << 10;
  uint64_t global_bytes = 0;
  uint64_t max_allocation = 0;
  uint64_t sub_buffer_alignment = 512;  // in bytes
  bool fp64 = false;
  bool shares_host_memory = false;
  MatrixUnits matrix_units = MatrixUnits::none;
};

}  // namespace convoy::runtime
