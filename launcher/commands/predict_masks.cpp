#include "launcher/commands/predict_masks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/data/images/mask.hpp"
#include "core/data/sources/labels/labels.hpp"
#include "core/layers/targets.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/job.hpp"
#include "launcher/json.hpp"

namespace convoy::launcher {
namespace {

// "photos/cat.jpg" has "cat.png", and "images.npy[3]" has "images_3.png".
std::string mask_file_name(const std::string& input) {
  const size_t bracket = input.ends_with(']') ? input.rfind('[') : std::string::npos;
  std::string stem = std::filesystem::path(input.substr(0, bracket)).stem();
  if (bracket != std::string::npos) stem += "_" + input.substr(bracket + 1, input.size() - bracket - 2);
  return stem + ".png";
}

std::vector<std::filesystem::path> mask_files(const data::Dataset& inputs, const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  base::require(!error, fmt::format("--masks: the folder '{}' cannot be made: {}", folder.string(), error.message()));
  std::set<std::filesystem::path> sources;
  for (int64_t index = 0; index < inputs.info().samples; ++index) {
    sources.insert(std::filesystem::weakly_canonical(inputs.sample_name(index), error));
  }
  std::vector<std::filesystem::path> files;
  std::map<std::string, std::string> owners;
  for (int64_t index = 0; index < inputs.info().samples; ++index) {
    const std::string input = inputs.sample_name(index), file = files.emplace_back(folder / mask_file_name(input));
    const std::string& owner = owners.emplace(file, input).first->second;
    base::require(owner == input, fmt::format("--masks: {} and {} would both have the mask {}; predict them separately",
                                              owner, input, file));
    base::require(!sources.contains(std::filesystem::weakly_canonical(file, error)),
                  fmt::format("--masks: a mask would replace the input {}; choose another folder", file));
  }
  return files;
}

}  // namespace

MaskPrediction::MaskPrediction(const Arguments& arguments, const formats::ModelFile& model,
                               std::shared_ptr<const data::Dataset> inputs)
    : model_(model), inputs_(std::move(inputs)), as_json_(arguments.has("--json")) {
  if (arguments.has("--masks")) files_ = mask_files(*inputs_, arguments.text("--masks"));
}

void MaskPrediction::run(parallel::Trainer& trainer, base::ImageShape output, int batch, bool writes) {
  const int64_t samples = inputs_->info().samples;
  for (int64_t first = 0; first < samples; first += batch) {
    std::vector<int64_t> rows(std::min<int64_t>(batch, samples - first));
    std::iota(rows.begin(), rows.end(), first);
    const std::vector<float> scores = trainer.predict(data::select_samples(inputs_, rows), batch);
    for (int64_t row = 0; writes && row < std::ssize(rows); ++row) {
      report(first + row, std::span(scores).subspan(row * output.count(), output.count()), output);
    }
  }
}

void MaskPrediction::report(int64_t index, std::span<const float> scores, base::ImageShape output) {
  const std::optional<data::Box> file = inputs_->original_box(index);
  const data::Box original = file.value_or(data::Box{0, 0, model_.input.height, model_.input.width});
  const data::Box place =
      data::fitted_place(original.height, original.width, model_.input, file ? model_.resize : std::nullopt);
  const data::Mask mask = data::mask_from_scores(scores, output, model_.input, place, original);
  const std::string input = inputs_->sample_name(index);
  std::map<int, double> pixels;
  for (const float value : mask.classes) ++pixels[static_cast<int>(value)];
  if (pixels.erase(config::no_class) > 0 && !std::exchange(has_warned_, true)) {
    console_log().warning(input +
                          ": the model sees only the centre of this image, as it was trained with data.resize; "
                          "the rest of its mask is white");
  }
  Json json{{"input", input}, {"mask", nullptr}, {"classes", Json::array()}};
  std::string line = printable(input);
  if (!files_.empty()) {
    base::write_atomically(files_[index], data::encode_mask(mask, layers::classes_of(output, model_.loss)),
                           base::Durability::cache);
    json["mask"] = files_[index].string();
    line += "\t" + printable(files_[index].string());
  }
  for (const auto& [number, count] : pixels) {
    const double share = count / static_cast<double>(mask.classes.size());
    json["classes"].push_back({{"name", class_name(model_.class_names, number)}, {"share", share}});
    line += fmt::format("\t{}\t{:.4f}", printable(class_name(model_.class_names, number)), share);
  }
  print_line(as_json_ ? json_line(json) : line);
}

}  // namespace convoy::launcher
