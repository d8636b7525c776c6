#pragma once

#include <string>

#include "core/layers/onnx_graph.hpp"

namespace convoy::launcher {

// The contents of an .onnx file. Throws base::InputError if the model is too large, or in a build without ONNX.
std::string onnx_bytes(const layers::OnnxGraph& graph);

}  // namespace convoy::launcher
