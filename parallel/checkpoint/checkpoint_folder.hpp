#pragma once

// A folder of step-NNNNNNNNNN.safetensors files. Other files in it are never touched.

#include <optional>

#include "core/base/log.hpp"
#include "parallel/checkpoint/checkpoint.hpp"
#include "parallel/comm/communicator.hpp"

namespace convoy::parallel {

// Then removes what a killed writer left, and all but the three newest.
void save_checkpoint(const std::filesystem::path& folder, Checkpoint checkpoint);

// Collective; only rank 0 reads. Passes over damaged files with a warning, and throws base::InputError if all are.
std::optional<Checkpoint> load_newest_checkpoint(const std::filesystem::path& folder, Communicator& communicator,
                                                 const base::Log& log);

// Oldest first.
std::vector<std::filesystem::path> list_checkpoints(const std::filesystem::path& folder);

// And the folder, if that leaves it empty.
void remove_checkpoints(const std::filesystem::path& folder);

}  // namespace convoy::parallel
