#include "launcher/run/saved_model.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "launcher/run/file_names.hpp"

namespace convoy::launcher {

formats::ModelFile read_saved_model(const std::filesystem::path& path) {
  std::error_code unknown;
  if (is_directory(path, unknown)) {
    throw base::InputError(fmt::format("{}: it is a folder, not a model; use a run's {} or {}", path.string(),
                                       run_files::final_model, run_files::best_model));
  }
  const std::filesystem::path best = path.parent_path() / run_files::best_model;
  if (path.filename() == run_files::final_model && !exists(path, unknown) && exists(best, unknown)) {
    throw base::InputError(
        fmt::format("{}: this run has not finished; resume it, or use {}", path.string(), best.string()));
  }
  return formats::read_model(path);
}

}  // namespace convoy::launcher
