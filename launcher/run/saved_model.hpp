#pragma once

#include "core/formats/model_file.hpp"
#include "launcher/job.hpp"

namespace convoy::launcher {

// All of a run's model but its tensors.
formats::ModelFile model_description(const config::Experiment& experiment, const Workload& workload);

// Reads a command's MODEL, which may be a checkpoint. Given a run folder, or the final model of an unfinished run, it
// says what to use instead.
formats::ModelFile read_saved_model(const std::filesystem::path& path);

}  // namespace convoy::launcher
