#pragma once

#include "core/formats/model_file.hpp"
#include "launcher/job.hpp"

namespace convoy::launcher {

formats::ModelFile trained_model(const config::Experiment& experiment, const Workload& workload,
                                 base::NamedTensors weights);

// The folder of the run that wrote a model or a checkpoint, if the file has not been moved.
std::filesystem::path run_folder_of(const std::filesystem::path& model);

// Reads a command's MODEL, which may be a checkpoint. Given a run folder, or the final model of an unfinished run, it
// says what to use instead. `free_size` serves an ONNX file that takes images of any size.
formats::ModelFile read_saved_model(const std::filesystem::path& path, std::optional<base::ImageShape> free_size = {});

}  // namespace convoy::launcher
