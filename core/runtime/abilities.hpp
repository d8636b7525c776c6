#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <set>
#include <string>

namespace convoy::runtime {

enum class DeviceKind { gpu, accelerator, cpu };

// The instructions that multiply bf16 matrices. None implies another. `mma` and `wgmma` are NVIDIA's, and `emulated` is
// wgmma's tiling in standard OpenCL C, which tests give to any device.
enum class MatrixInstruction { mma, wgmma, emulated };

// How a CPU multiplies bf16. `emulated_amx` is AMX's tiling in standard OpenCL C, which tests give to any CPU.
enum class CpuInstruction { avx512_bf16, amx, emulated_amx };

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
  std::set<CpuInstruction> cpu_instructions;
  std::set<MatrixInstruction> matrix_instructions;

  bool has(MatrixInstruction instruction) const { return matrix_instructions.contains(instruction); }
  bool has_matrix_units() const { return !matrix_instructions.empty(); }

  // The largest work-group of at most `most` items whose size is a power of two.
  int power_of_two_group(int most) const {
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(max_work_group, most))));
  }
};

inline bool is_pocl(const Abilities& device) { return device.platform == "Portable Computing Language"; }
inline bool is_nvidia(const Abilities& device) { return device.platform.starts_with("NVIDIA"); }

}  // namespace convoy::runtime
