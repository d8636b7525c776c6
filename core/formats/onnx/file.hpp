#pragma once

// The only code that sees protobuf. Both functions throw base::InputError, also in a build without ONNX.

#include <filesystem>
#include <string>

#include "core/layers/onnx_graph.hpp"

namespace convoy::formats {

// With the weights that lie beside the file.
layers::OnnxGraph read_onnx(const std::filesystem::path& path);

// The contents of an .onnx file.
std::string onnx_bytes(const layers::OnnxGraph& graph);

}  // namespace convoy::formats
