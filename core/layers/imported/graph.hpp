#pragma once

#include "core/layers/model.hpp"

namespace convoy::layers::imported {

// Fills a model that has only its input and its freeze list. Throws base::InputError, which names the file and node.
void add_graph(Model& model, const OnnxGraph& graph);

}  // namespace convoy::layers::imported
