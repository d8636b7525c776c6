#pragma once

#include <filesystem>
#include <string_view>

#include "core/base/named_tensors.hpp"

namespace convoy::formats {

struct Safetensors {
  base::NamedTensors tensors;
  std::map<std::string, std::string> metadata;
};

// Converts F16, BF16 and F64, and passes over num_batches_tracked.
// Throws base::InputError, which starts with `label` or the path.
Safetensors parse_safetensors(std::string_view bytes, const std::string& label);
Safetensors read_safetensors(const std::filesystem::path& path);

// All F32, written atomically.
void write_safetensors(const std::filesystem::path& path, const Safetensors& contents);

}  // namespace convoy::formats
