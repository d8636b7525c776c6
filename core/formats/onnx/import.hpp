#pragma once

#include <filesystem>

#include "core/base/log.hpp"
#include "core/formats/model_file.hpp"

namespace convoy::formats {

// An ONNX file's graph, in which each tensor that PyTorch trains by itself is an initializer of its own.
// All these throw base::InputError.
std::shared_ptr<const layers::OnnxGraph> import_onnx(const std::filesystem::path& path, const base::Log& log = {});

// The same network with `classes` outputs. If it has another number, its last layer is drawn anew from the seed.
layers::Network with_classes(layers::Network imported, int classes, uint64_t seed, const base::Log& log);

// The network of a config's model section, whether that gives layers, a preset or an ONNX file.
layers::Network open_network(const config::ModelSpec& spec, base::ImageShape input, int data_classes, uint64_t seed,
                             const base::Log& log);

// An ONNX file as a trained model. Where it leaves the size of its images free, `free_size` gives it.
ModelFile read_onnx_model(const std::filesystem::path& path, std::optional<base::ImageShape> free_size = {});

}  // namespace convoy::formats
