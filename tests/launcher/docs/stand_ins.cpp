#include "tests/launcher/docs/stand_ins.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/formats/json.hpp"
#include "core/formats/onnx/export.hpp"
#include "core/formats/onnx/file.hpp"
#include "core/formats/safetensors.hpp"
#include "core/layers/network.hpp"
#include "launcher/config/load.hpp"
#include "tests/data/support/makers.hpp"
#include "tests/launcher/support.hpp"
#include "tests/support/folders.hpp"

namespace convoy::launcher {
namespace {

namespace fs = std::filesystem;
using config::DataFormat;

constexpr int samples = 8, classes = 2;
constexpr int array_side = 8, photo_side = 32;  // the least that resnet9, and the other presets, halve down to 1
constexpr int photo_height = 40, photo_width = 50;

std::string in_quotes(const std::string& text) { return formats::json_text(text); }

std::string noise_bytes(int count, int seed) {
  const std::vector<int> values = data::noise_picture(1, count, 1, seed).values;
  return {values.begin(), values.end()};
}

std::string idx_bytes(const std::vector<int32_t>& sizes, const std::string& values) {
  const std::string magic{0, 0, 8, static_cast<char>(sizes.size())};
  return data::gzip_bytes(magic + data::raw_bytes(sizes, true) + values);
}

// Returns the split's keys.
std::string save_split(DataFormat format, const config::SplitSpec& split, const fs::path& folder) {
  const auto moved = [&](const fs::path& path) { return (folder / path.relative_path()).string(); };
  std::string labels;
  for (int sample = 0; sample < samples; ++sample) labels += static_cast<char>(sample % classes);
  if (format == DataFormat::idx) {
    const std::string pixels = noise_bytes(samples * array_side * array_side, 0);
    save(moved(split.images), idx_bytes({samples, array_side, array_side}, pixels));
    save(moved(split.labels), idx_bytes({samples}, labels));
    return fmt::format("{{images: {}, labels: {}}}", in_quotes(moved(split.images)), in_quotes(moved(split.labels)));
  }
  if (!split.masks.empty()) {
    for (int sample = 0; sample < samples; ++sample) {
      save_photo(fmt::format("{}/{}.jpg", moved(split.images), sample), sample);
      save(fmt::format("{}/{}.png", moved(split.masks), sample),
           data::png_bytes(data::flat_picture(photo_height, photo_width, {sample % classes})));
    }
    return fmt::format("{{images: {}, masks: {}}}", in_quotes(moved(split.images)), in_quotes(moved(split.masks)));
  }
  const std::string pattern = moved(split.path.at(0));
  std::string match = pattern;
  std::ranges::replace(match, '*', '1');
  if (format == DataFormat::cifar10) {
    std::string records;
    for (int sample = 0; sample < samples; ++sample) records += labels[sample] + noise_bytes(3 * 32 * 32, sample);
    save(match, records);
  } else if (format == DataFormat::folder) {
    for (int sample = 0; sample < samples; ++sample) {
      save_photo(fmt::format("{}/class{}/{}.jpg", match, sample % classes, sample), sample);
    }
  } else {
    ADD_FAILURE() << pattern << ": there is no stand-in for this format yet";
  }
  return fmt::format("{{path: {}}}", in_quotes(pattern));
}

std::string shrunk_data(const config::DataSpec& data, const fs::path& folder) {
  std::vector<std::string> keys{data.format == DataFormat::synthetic
                                    ? fmt::format("samples: {}", samples)
                                    : "train: " + save_split(data.format, data.train, folder)};
  // A set of its own also replaces val_split, so that all configs have one batch size and share their kernels.
  if (data.val || (data.val_split > 0 && data.format != DataFormat::synthetic)) {
    keys.push_back("val: " + save_split(data.format, data.val.value_or(data.train), folder));
  }
  if (data.shape) keys.push_back(fmt::format("shape: [{0}, {1}, {1}]", data.shape->channels, photo_side));
  if (data.resize) keys.push_back(fmt::format("resize: {}", *data.resize * photo_side / data.shape->height));
  return base::join(keys, ", ");
}

// With another number of classes than the data has, as pretrained weights do.
std::string save_weights(const config::Experiment& experiment, const fs::path& folder) {
  const base::ImageShape input{experiment.data.shape.value().channels, photo_side, photo_side};
  const layers::Network network = layers::make_network(experiment.model, input, classes + 1);
  const fs::path path = folder / "pretrained.safetensors";
  fs::create_directories(folder);
  formats::write_safetensors(path, {layers::initial_weights(network, 0)});
  return "weights: " + in_quotes(path.string());
}

std::string save_onnx(const fs::path& folder) {
  formats::ModelFile model{.layers = {{"flatten"}, {"dense", "classifier", {{"units", int64_t{classes + 1}}}}},
                           .input = {3, photo_side, photo_side}};
  model.tensors = layers::initial_weights({model.layers, model.input}, 0);
  return "onnx: " +
         in_quotes(save(folder / "net.onnx", formats::onnx_bytes(formats::onnx_graph(model, "net"))).string());
}

}  // namespace

std::string shrunk_config(const fs::path& original, const fs::path& folder) {
  const config::Experiment experiment = ConfigFile(original).experiment;
  std::string model = experiment.model.weights.empty() ? "" : save_weights(experiment, folder);
  if (!experiment.model.onnx.empty()) model = save_onnx(folder);
  return fmt::format(
      "extends: {}\ndata: {{{}}}\nmodel: {{{}}}\ntrain: {{epochs: 1, batch_size: {}}}\n"
      "parallel: {{split: {}}}\n",
      in_quotes(original.string()), shrunk_data(experiment.data, folder), model, samples,
      experiment.parallel.split * experiment.parallel.pipeline_stages);
}

void save_photo(const fs::path& path, int seed) {
  save(path, data::jpeg_bytes(data::noise_picture(photo_height, photo_width, 3, seed)));
}

}  // namespace convoy::launcher
