#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace convoy::base {

// In PyTorch's shape and order.
struct HostTensor {
  std::vector<int64_t> shape;
  std::vector<float> values;

  bool operator==(const HostTensor&) const = default;
};

using NamedTensors = std::map<std::string, HostTensor>;

}  // namespace convoy::base
