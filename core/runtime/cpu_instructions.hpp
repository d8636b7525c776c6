#pragma once

#include "core/runtime/abilities.hpp"

namespace convoy::runtime {

// Those of this host, where `device` is its CPU and compiles for AVX-512. OpenCL has no query for them.
std::set<CpuInstruction> cpu_instructions_of(const Abilities& device);

// Linux kills a process that touches AMX's tiles without having asked for them. A grant holds for all its threads and
// makes their signal frames larger, so ask only when a kernel needs it. Returns whether it was granted.
bool request_amx();

}  // namespace convoy::runtime
