#pragma once

// PoCL keeps compiled kernels in a folder of its own. It offers no device if that folder cannot be written, and it
// takes the process down on a damaged file, as after a power cut.

#include <filesystem>

namespace convoy::runtime {

std::filesystem::path pocl_cache_folder();

// These two change the environment and signal handlers, so they are for the start of main().
void give_pocl_a_writable_cache();  // a private temporary folder, if need be
void name_pocl_cache_on_crash();    // for damage that cannot be seen beforehand

// Before a build. The first call removes files that were cut short or written over, and PoCL builds them again.
void prepare_pocl_cache();

// After a failed build, since PoCL does not say that its disk is full. Throws base::RunError then.
void require_room_in_pocl_cache();

}  // namespace convoy::runtime
