#pragma once

// PoCL keeps compiled kernels in a folder of its own. It offers no device if that folder cannot be written, and it
// aborts the process on a file that was cut short, as after a power cut.

#include <filesystem>

namespace convoy::runtime {

std::filesystem::path pocl_cache_folder();

// If need be, points PoCL at a private temporary folder. It sets an environment variable, so it is for the start of
// main(), before any thread or OpenCL call.
void give_pocl_a_writable_cache();

// PoCL then builds them again.
void remove_truncated_pocl_files(const std::filesystem::path& folder);

}  // namespace convoy::runtime
