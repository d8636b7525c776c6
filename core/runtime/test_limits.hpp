#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/runtime/abilities.hpp"

namespace convoy::runtime {

// Makes devices look weaker than they are, for tests. It comes from the environment so that it reaches the programs
// that tests start, as CONVOY_TEST_DEVICE=only=intel,work_group=64,local_bytes=16384. The limits are enforced.
struct TestLimits {
  std::string only;  // hides devices that have this in neither their platform's name nor their own
  std::optional<uint64_t> work_group, local_bytes, max_allocation, global_bytes;
  std::optional<uint64_t> as_gpu;        // as_gpu=1: any device counts as a GPU, and so gets a GPU's kernels
  std::optional<uint64_t> own_context;   // own_context=1: devices share nothing, as if each had its own platform
  std::optional<uint64_t> vector_width;  // replaces the device's, even by a larger one
  std::optional<uint64_t> emulated_amx;  // emulated_amx=1: a CPU's bf16 products go through the emulation of AMX
  std::optional<uint64_t> lose_after;    // a device takes this many launches, and then every call on its queues fails
  // emulated_tile=mfma: 16-bit products go through an emulation of that instruction. 1 stands for wgmma's.
  std::optional<MatrixInstruction> emulated_tile;
  // nvidia_sm=86: an NVIDIA GPU gets the kernels of that older architecture
  std::optional<uint64_t> nvidia_sm;

  // Throws base::InputError.
  static TestLimits from_environment();

  bool shows(const Abilities& device) const;
  Abilities applied_to(Abilities device) const;
};

}  // namespace convoy::runtime
