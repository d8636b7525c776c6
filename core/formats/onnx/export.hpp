#pragma once

#include "core/formats/model_file.hpp"
#include "core/layers/onnx_graph.hpp"

namespace convoy::formats {

// From `images` (NCHW, not yet normalised) to `outputs`. Throws base::InputError; `label` names the model's file.
layers::OnnxGraph onnx_graph(ModelFile model, const std::string& label);

}  // namespace convoy::formats
