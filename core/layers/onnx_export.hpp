#pragma once

#include "core/formats/model_file.hpp"
#include "core/formats/onnx_graph.hpp"

namespace convoy::layers {

// From `images` (NCHW, not yet normalised) to `outputs`. Throws base::InputError; `label` names the model's file.
formats::OnnxGraph onnx_graph(formats::ModelFile model, const std::string& label);

}  // namespace convoy::layers
