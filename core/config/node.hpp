#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace convoy::config {

// A config file, or one --set flag.
struct Source {
  std::string name;
  bool is_file = true;
  std::filesystem::path folder;  // its paths are relative to this
  int precedence = 0;            // a higher one overrides a lower
};

// A YAML value with its aliases and merges expanded.
struct Node {
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string text;
  bool is_string = false;  // quoted when read; not a number or a truth value when written
  std::vector<Node> children;
  std::string key;   // in its parent map, in lower case
  std::string path;  // as in "model.layers[3]"; see assign_paths
  std::shared_ptr<const Source> source;
  int line = 0;

  bool is(Kind wanted) const { return kind == wanted; }
  const Node* find(std::string_view child_key) const;
  Node* find(std::string_view child_key);
  Node& add(std::string child_key, Node child);

  std::string place() const;     // as in "configs/cifar.yaml:14"
  std::string origin() const;    // the place and the path
  std::string describe() const;  // what was found here, for a message
  bool overrides(const Node& other) const { return source->precedence > other.source->precedence; }
  [[noreturn]] void fail(std::string_view message) const;  // throws base::InputError
};

Node string_node(std::string text);
Node plain_node(std::string text);

void assign_paths(Node& node);

}  // namespace convoy::config
