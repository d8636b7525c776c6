#pragma once

// Which matrix instructions a GPU has, by what its driver reports.

#include <span>

#include "core/runtime/abilities.hpp"

namespace convoy::runtime {

// Each sets Abilities::matrix_instructions, and unit_local_bytes where the driver leaves that out.
void note_nvidia_units(Abilities& device, int major, int minor);
void note_amd_units(Abilities& device);
// For a device with cl_intel_subgroup_matrix_multiply_accumulate.
void note_intel_units(Abilities& device, std::span<const size_t> sub_group_sizes);

}  // namespace convoy::runtime
