// What a reader of weights must know of a checkpoint. The rest of its format is in parallel/checkpoint/checkpoint.cpp.
#pragma once

#include <string_view>

#include "core/formats/safetensors.hpp"

namespace convoy::formats {

constexpr const char* checkpoint_format = "convoy-checkpoint";
constexpr std::string_view checkpoint_weights = "weights/", checkpoint_optimizer = "optimizer/";

inline bool is_checkpoint(const Safetensors& file) {
  const auto format = file.metadata.find("format");
  return format != file.metadata.end() && format->second == checkpoint_format;
}

// Moves out the tensors whose names start with `prefix`, under the rest of their names.
inline base::NamedTensors take_with_prefix(base::NamedTensors& from, std::string_view prefix) {
  base::NamedTensors taken;
  for (auto& [name, tensor] : from) {
    if (name.starts_with(prefix)) taken[name.substr(prefix.size())] = std::move(tensor);
  }
  return taken;
}

}  // namespace convoy::formats
