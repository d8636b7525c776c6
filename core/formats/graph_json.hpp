#pragma once

// An imported model's graph in a model file.

#include "core/formats/json.hpp"
#include "core/layers/onnx_graph.hpp"

namespace convoy::formats {

// The initializers that are among `tensors` are only named.
Json graph_to_json(const layers::OnnxGraph& graph, const base::NamedTensors& tensors);

// Throws Json::exception or base::InputError.
layers::OnnxGraph graph_from_json(const Json& json, const base::NamedTensors& tensors);

}  // namespace convoy::formats
