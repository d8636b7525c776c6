#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <set>
#include <string>

#include "core/base/numbers.hpp"

namespace convoy::runtime {

enum class DeviceKind { gpu, accelerator, cpu };

// The instructions that multiply matrices of bf16 and f16. None implies another.
enum class MatrixInstruction {
  mma,         // NVIDIA, from sm_80
  wgmma,       // NVIDIA's sm_90
  emulated,    // wgmma's tiling in standard OpenCL C, which tests give to any device
  mma_sm75,    // NVIDIA's Turing, for f16 alone
  mfma,        // AMD, from CDNA 2
  wmma,        // AMD's RDNA 3
  wmma_gfx12,  // AMD's RDNA 4
  xmx8,        // Intel, with sub-groups of 8
  xmx16,       // and of 16
};

inline const char* name_of(MatrixInstruction instruction) {
  constexpr const char* names[] = {"mma",  "wgmma",      "emulated", "mma_sm75", "mfma",
                                   "wmma", "wmma_gfx12", "xmx8",     "xmx16"};
  return names[static_cast<int>(instruction)];
}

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
  bool emulates_matrix_units = false;  // tests give AMD's and Intel's instructions to any device, in standard OpenCL C
  uint64_t unit_local_bytes = 0;       // what the work-groups on one compute unit share; 0 if it is not known

  bool has(MatrixInstruction instruction) const { return matrix_instructions.contains(instruction); }
  bool has_matrix_units() const { return !matrix_instructions.empty(); }
  // NVIDIA's matrix units, or their emulation.
  bool has_tensor_cores() const {
    using enum MatrixInstruction;
    return has(mma) || has(wgmma) || has(emulated) || has(mma_sm75);
  }
  // On its matrix units.
  bool multiplies(base::DType type) const {
    return has_matrix_units() &&
           (type == base::DType::f16 || (type == base::DType::bf16 && !has(MatrixInstruction::mma_sm75)));
  }

  // The largest work-group of at most `most` items whose size is a power of two.
  int power_of_two_group(int most) const {
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(max_work_group, most))));
  }
};

inline bool is_pocl(const Abilities& device) { return device.platform == "Portable Computing Language"; }
inline bool is_nvidia(const Abilities& device) { return device.platform.starts_with("NVIDIA"); }

}  // namespace convoy::runtime
