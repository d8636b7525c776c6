#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "core/base/named_tensors.hpp"

namespace convoy::layers {

// An ONNX graph as a plain value, so that layers can state their ONNX form in a build without protobuf.
struct OnnxGraph {
  static constexpr int opset = 17;

  using Attributes = std::map<std::string, std::variant<int64_t, float, std::vector<int64_t>>>;
  struct Node {
    std::string type;
    std::vector<std::string> inputs;
    std::string output;
    Attributes attributes;
  };
  // Floats. `sizes` leaves out the batch, which is free.
  struct Port {
    std::string name;
    std::vector<int64_t> sizes;
  };

  Port input, output;
  std::vector<Node> nodes;
  base::NamedTensors constants;
  std::map<std::string, std::vector<int64_t>> integer_constants;
  std::map<std::string, std::string> metadata;
};

}  // namespace convoy::layers
