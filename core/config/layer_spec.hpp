#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace convoy::config {

// A size is a number or {height, width}.
using OptionValue = std::variant<bool, int64_t, double, std::string, std::vector<int64_t>>;

// A layer as its user wrote it. Its type's row in core/layers says which options and lists it takes.
struct LayerSpec {
  std::string type;
  std::string name;  // replaces the positional path in tensor names
  std::map<std::string, OptionValue> options;
  // Nested layer lists by their part of a tensor's name: "body", "shortcut", "branches.0", ...
  std::vector<std::pair<std::string, std::vector<LayerSpec>>> lists;
  std::vector<std::string> from;  // the earlier layers that it reads, by name; the previous one if empty
  std::string origin;             // for messages, as in "configs/cifar.yaml:14: model.layers[3]"
};

}  // namespace convoy::config
