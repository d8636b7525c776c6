#pragma once

#include <algorithm>
#include <bit>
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

  // The largest work-group of at most `most` items whose size is a power of two.
  int power_of_two_group(int most) const {
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(max_work_group, most))));
  }
};

inline bool is_pocl(const Abilities& device) { return device.platform == "Portable Computing Language"; }
inline bool is_nvidia(const Abilities& device) { return device.platform.starts_with("NVIDIA"); }

}  // namespace convoy::runtime
