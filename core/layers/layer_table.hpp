#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/layers/parts/context.hpp"

namespace convoy::layers {

LayerTypes built_in_types();  // those of core/layers/types

// Built in or registered; null if there is none. These are safe to call from several threads.
std::shared_ptr<const LayerType> find_layer_type(const std::string& name);
std::vector<std::string> layer_type_names();
// Throws base::InputError if the name is taken: a model looks its types up anew for each graph, so none may change.
void register_layer_type(LayerType type);

}  // namespace convoy::layers
