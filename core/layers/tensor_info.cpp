#include "core/layers/tensor_info.hpp"

#include <fmt/core.h>

namespace convoy::layers {

std::string format_sizes(const std::vector<int64_t>& sizes) {
  std::string text;
  for (const int64_t size : sizes) text += (text.empty() ? "" : "x") + std::to_string(size);
  return text;
}

std::string shape_defines(const std::string& name, base::ImageShape shape) {
  return fmt::format("#define {0}_CHANNELS {1}\n#define {0}_HEIGHT {2}\n#define {0}_WIDTH {3}\n#define {0}_SIZE {4}L\n",
                     name, shape.channels, shape.height, shape.width, shape.count());
}

std::vector<int64_t> TensorInfo::sizes() const {
  if (flat) return {stored.count()};
  return {stored.channels, stored.height, stored.width};
}

std::string TensorInfo::text() const { return format_sizes(sizes()) + (flat ? " features" : ""); }

}  // namespace convoy::layers
