#include "launcher/run/saved_model.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/formats/checkpoint_names.hpp"
#include "core/formats/onnx/import.hpp"
#include "launcher/run/file_names.hpp"
#include "parallel/checkpoint/checkpoint.hpp"

namespace convoy::launcher {
namespace {

void verify_checkpoint(const std::filesystem::path& path) {
  try {
    parallel::parse_checkpoint(base::read_file(path), path);
  } catch (const parallel::DamagedCheckpoint& damage) {
    throw base::InputError(fmt::format("{}; this checkpoint is damaged, so use another", damage.what()));
  }
}

// The checkpoints of Convoy 0.1.0 hold no layers, but their run's models do.
void borrow_description(const std::filesystem::path& run, formats::Safetensors& checkpoint) {
  for (const char* name : {run_files::best_model, run_files::final_model}) {
    std::error_code unknown;
    if (formats::describes_a_model(checkpoint) || !exists(run / name, unknown)) continue;
    checkpoint.metadata.merge(formats::read_safetensors(run / name).metadata);
  }
}

}  // namespace

formats::ModelFile trained_model(const config::Experiment& experiment, const Workload& workload,
                                 base::NamedTensors weights) {
  return {.layers = workload.network.layers,
          .input = workload.network.input,
          .loss = experiment.loss.type,
          .class_names = workload.data.train->info().class_names,
          .normalize = experiment.data.normalize,
          .resize = experiment.data.resize,
          .tensors = std::move(weights),
          .background = experiment.data.background,
          .pixel_range = workload.pixel_range,
          .ignore_index = experiment.loss.ignore_index,
          .huber_delta = experiment.loss.delta,
          .imported = workload.network.imported};
}

std::filesystem::path run_folder_of(const std::filesystem::path& model) {
  const std::filesystem::path folder = absolute(model).lexically_normal().parent_path();
  return folder.filename() == run_files::checkpoints ? folder.parent_path() : folder;
}

formats::ModelFile read_saved_model(const std::filesystem::path& path, std::optional<base::ImageShape> free_size) {
  if (base::lower_case(path.extension().string()) == ".onnx") return formats::read_onnx_model(path, free_size);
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
  formats::Safetensors contents = formats::read_safetensors(path);
  if (formats::is_checkpoint(contents)) {
    verify_checkpoint(path);
    borrow_description(path.parent_path() / "..", contents);
  }
  return formats::model_of(std::move(contents), path);
}

}  // namespace convoy::launcher
