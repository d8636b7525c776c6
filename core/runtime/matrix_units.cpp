#include "core/runtime/matrix_units.hpp"

namespace convoy::runtime {

void note_nvidia_units(Abilities& device, int major, int minor) {
  using enum MatrixInstruction;
  const int sm = 10 * major + minor;
  if (sm < 75) return;
  device.matrix_instructions = {sm == 75 ? mma_sm75 : mma};
  if (sm == 90) device.matrix_instructions.insert(wgmma);
  const uint64_t kibibytes = sm == 75 ? 64 : sm == 80 || sm == 87 ? 164 : major == 9 || major == 10 ? 228 : 100;
  device.unit_local_bytes = kibibytes << 10;
}

// ROCm names a device by its architecture, as "gfx90a:sramecc+:xnack-". Mesa's compiler lacks these built-ins.
void note_amd_units(Abilities& device) {
  using enum MatrixInstruction;
  if (!device.platform.starts_with("AMD")) return;
  constexpr std::pair<const char*, MatrixInstruction> families[] = {
      {"gfx90a", mfma}, {"gfx94", mfma}, {"gfx95", mfma}, {"gfx110", wmma}, {"gfx115", wmma}, {"gfx120", wmma_gfx12}};
  for (const auto& [prefix, instruction] : families) {
    if (!device.name.starts_with(prefix)) continue;
    device.matrix_instructions = {instruction};
    // On RDNA the driver counts a pair of compute units as one.
    device.unit_local_bytes = instruction == mfma ? device.local_bytes : 2 * device.local_bytes;
  }
}

// The instruction is defined only at the smallest size.
void note_intel_units(Abilities& device, std::span<const size_t> sub_group_sizes) {
  const auto has_size = [&](size_t size) { return std::ranges::count(sub_group_sizes, size) > 0; };
  if (device.kind != DeviceKind::gpu || !(has_size(8) || has_size(16))) return;
  device.matrix_instructions = {has_size(8) ? MatrixInstruction::xmx8 : MatrixInstruction::xmx16};
}

}  // namespace convoy::runtime
