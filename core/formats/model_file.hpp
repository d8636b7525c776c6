#pragma once

#include <array>
#include <filesystem>
#include <optional>

#include "core/formats/safetensors.hpp"
#include "core/layers/network.hpp"

namespace convoy::formats {

// All that prediction needs. On disk it is a safetensors file with the rest in its metadata.
struct ModelFile {
  std::vector<config::LayerSpec> layers;  // a preset is stored expanded
  base::ImageShape input;
  config::LossType loss = config::LossType::cross_entropy;
  std::vector<std::string> class_names;
  config::NormalizeSpec normalize;
  std::optional<int> resize;
  base::NamedTensors tensors;
  std::optional<config::Rgb> background;
  std::optional<std::array<float, 2>> pixel_range;  // of the training data, before it was normalised
  std::optional<int> ignore_index;
  double huber_delta = 1;
  std::shared_ptr<const layers::OnnxGraph> imported;  // in place of `layers`

  // All of the loss that validation uses.
  config::LossSpec loss_spec() const { return {.type = loss, .ignore_index = ignore_index, .delta = huber_delta}; }
};

// All but the tensors, each entry as JSON text.
std::map<std::string, std::string> model_metadata(const ModelFile& model);
// That, and what only Convoy reads. A checkpoint holds it too, and can thus be read as a model.
std::map<std::string, std::string> stored_metadata(const ModelFile& model);
bool describes_a_model(const Safetensors& contents);

// Throws base::InputError. network_of checks the layers, and the tensors against them.
ModelFile read_model(const std::filesystem::path& path);
ModelFile model_of(Safetensors contents, const std::filesystem::path& path);
void write_model(const std::filesystem::path& path, const ModelFile& model);

// Fills in the class names and the resizing that Convoy's own export left in an imported graph's metadata.
void read_exported_metadata(ModelFile& model);

// A saved model's network, checked against its tensors. `label` names the file in messages.
layers::Network network_of(const ModelFile& model, const std::string& label);

}  // namespace convoy::formats
