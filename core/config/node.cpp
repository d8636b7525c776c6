#include "core/config/node.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/error.hpp"

namespace convoy::config {

const Node* Node::find(std::string_view child_key) const {
  const auto found = std::ranges::find(children, child_key, &Node::key);
  return is(Kind::map) && found != children.end() ? &*found : nullptr;
}

Node* Node::find(std::string_view child_key) { return const_cast<Node*>(std::as_const(*this).find(child_key)); }

Node& Node::add(std::string child_key, Node child) {
  kind = Kind::map;
  child.key = std::move(child_key);
  return children.emplace_back(std::move(child));
}

std::string Node::place() const { return source->is_file ? fmt::format("{}:{}", source->name, line) : source->name; }

std::string Node::origin() const { return path.empty() ? place() : fmt::format("{}: {}", place(), path); }

std::string Node::describe() const {
  constexpr size_t longest = 80;
  if (is(Kind::null)) return "nothing";
  if (is(Kind::list)) return fmt::format("a list of {}", children.size());
  if (is(Kind::map)) return "keys and values";
  return fmt::format("'{}{}'", text.substr(0, longest), text.size() > longest ? "..." : "");
}

void Node::fail(std::string_view message) const { throw base::InputError(fmt::format("{}: {}", origin(), message)); }

Node string_node(std::string text) { return {.kind = Node::Kind::scalar, .text = std::move(text), .is_string = true}; }

Node plain_node(std::string text) { return {.kind = Node::Kind::scalar, .text = std::move(text)}; }

void assign_paths(Node& node) {
  constexpr size_t longest_key = 80;  // a key is repeated in the path of all that is below it
  for (size_t i = 0; i < node.children.size(); ++i) {
    Node& child = node.children[i];
    child.path = node.is(Node::Kind::list)
                     ? fmt::format("{}[{}]", node.path, i)
                     : fmt::format("{}{}{}", node.path, node.path.empty() ? "" : ".", child.key.substr(0, longest_key));
    assign_paths(child);
  }
}

}  // namespace convoy::config
