#pragma once

// NVIDIA's program binaries are PTX text. These edits say there what OpenCL C cannot.

#include <string>

#include "core/runtime/program_source.hpp"

namespace convoy::runtime {

// If the source defines RESIDENT_GROUPS, caps registers so that this many work-groups fit on a compute unit.
std::string with_register_cap(std::string ptx, const ProgramSource& source);

// See ProgramSource::retarget_to_sm90a. Throws BuildError.
std::string retargeted_to_sm90a(std::string ptx);

}  // namespace convoy::runtime
