#pragma once

#include "core/formats/model_file.hpp"
#include "launcher/job.hpp"

namespace convoy::launcher {

formats::ModelFile trained_model(const config::Experiment& experiment, const Workload& workload,
                                 base::NamedTensors weights);

// Reads a command's MODEL, which may be a checkpoint. Given a run folder, or the final model of an unfinished run, it
// says what to use instead. `free_size` serves an ONNX file that takes images of any size.
formats::ModelFile read_saved_model(const std::filesystem::path& path, std::optional<base::ImageShape> free_size = {});

}  // namespace convoy::launcher
