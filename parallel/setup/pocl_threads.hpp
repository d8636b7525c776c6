#pragma once

// PoCL starts a thread for each of the host's cores, and wakes them all for every command, even where a rank uses one.

#include <optional>

#include "core/runtime/core_share.hpp"

namespace convoy::parallel {

// A rank's share of the job's cores, where that is sure and fewer than all. `ranks` share them.
std::optional<int> pocl_threads_for(const runtime::HostCores& cores, int ranks, bool child_of_mpirun);

// Unless the user has chosen. It sets an environment variable, so it is for the start of main().
void limit_pocl_threads();

}  // namespace convoy::parallel
