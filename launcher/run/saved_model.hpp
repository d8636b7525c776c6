#pragma once

#include "core/formats/model_file.hpp"

namespace convoy::launcher {

// Reads a command's MODEL. Given a run folder, or the final model of an unfinished run, it says what to use instead.
formats::ModelFile read_saved_model(const std::filesystem::path& path);

}  // namespace convoy::launcher
