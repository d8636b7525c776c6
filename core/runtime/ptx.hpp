#pragma once

// NVIDIA's program binaries are PTX text. These edits say there what OpenCL C cannot.

#include <string>

#include "core/runtime/program_source.hpp"

namespace convoy::runtime {

// If the source defines RESIDENT_GROUPS, caps registers so that this many work-groups fit on a compute unit.
std::string with_register_cap(std::string ptx, const ProgramSource& source);

// See ProgramSource::retarget_to_sm90a. Throws BuildError.
std::string retargeted_to_sm90a(std::string ptx);

// Gives each kernel one more ulong parameter, after its own, for each pointer to global or constant memory: the bytes
// to add to that pointer. NVIDIA's sub-buffers add tens of microseconds to a launch, and this does without them.
// Text in a form that it does not know comes back unchanged.
std::string with_offset_parameters(const std::string& ptx);

}  // namespace convoy::runtime
