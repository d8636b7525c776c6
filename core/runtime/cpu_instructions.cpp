#include "core/runtime/cpu_instructions.hpp"

#if defined(__x86_64__) && defined(__linux__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace convoy::runtime {

#if defined(__x86_64__) && defined(__linux__)

std::set<CpuInstruction> cpu_instructions_of(const Abilities& device) {
  if (device.kind != DeviceKind::cpu || !is_pocl(device) || device.vector_width < 16) return {};
  if (!__builtin_cpu_supports("avx512bf16")) return {};
  constexpr unsigned amx_bf16_and_tiles = 1U << 22 | 1U << 24;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx);
  if ((edx & amx_bf16_and_tiles) != amx_bf16_and_tiles) return {CpuInstruction::avx512_bf16};
  return {CpuInstruction::avx512_bf16, CpuInstruction::amx};
}

bool request_amx() {
  constexpr int request_permission = 0x1023, tile_data = 18;  // older headers lack their names
  static const bool granted = syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
  return granted;
}

#else

std::set<CpuInstruction> cpu_instructions_of(const Abilities&) { return {}; }
bool request_amx() { return false; }

#endif

}  // namespace convoy::runtime
