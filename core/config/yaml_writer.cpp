#include "core/config/yaml_writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/config/scalars.hpp"

namespace convoy::config {
namespace {

bool needs_quotes(const std::string& text) {
  const std::string lower = base::lower_case(text);
  return lower.find_first_of("abcdefghijklmnopqrstuvwxyz/_") != 0 ||
         lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz/_0123456789.-") != std::string::npos || lower == "null" ||
         parse_boolean(text).has_value();
}

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char byte : text) {
    if (byte == '"' || byte == '\\') result += '\\';
    const auto code = static_cast<unsigned char>(byte);
    result += code < ' ' ? fmt::format("\\u{:04x}", code) : std::string(1, byte);
  }
  return result + '"';
}

bool holds_only_scalars(const Node& node) {
  return std::ranges::all_of(node.children, [](const Node& child) { return child.children.empty(); });
}

bool holds_no_nested_list(const Node& node) {
  return node.is(Node::Kind::list) ? holds_only_scalars(node)
                                   : std::ranges::all_of(node.children, holds_no_nested_list);
}

// Sections have a line for each key, and layers a line each.
void write_block(const Node& node, const std::string& indent, bool in_list, std::string& text) {
  for (const Node& child : node.children) {
    if (child.is(Node::Kind::null)) continue;
    const bool is_item = node.is(Node::Kind::list);
    text += indent + (is_item ? "-" : child.key + ":");
    if (is_item && child.is(Node::Kind::map)) {
      std::string item;
      write_block(child, indent + "  ", true, item);
      text += item.substr(indent.size() + 1);
    } else if ((in_list || !child.is(Node::Kind::map)) && holds_no_nested_list(child)) {
      text += " " + write_yaml_line(child) + "\n";
    } else {
      text += "\n";
      write_block(child, indent + "  ", in_list, text);
    }
  }
}

}  // namespace

std::string write_yaml(const Node& map) {
  std::string text;
  write_block(map, "", false, text);
  return text;
}

std::string write_yaml_line(const Node& node) {
  if (node.is(Node::Kind::null)) return "null";
  if (node.is(Node::Kind::scalar)) return node.is_string && needs_quotes(node.text) ? in_quotes(node.text) : node.text;
  const bool is_list = node.is(Node::Kind::list);
  std::vector<std::string> parts;
  for (const Node& child : node.children) {
    if (!child.is(Node::Kind::null)) parts.push_back((is_list ? "" : child.key + ": ") + write_yaml_line(child));
  }
  return (is_list ? "[" : "{") + base::join(parts, ", ") + (is_list ? "]" : "}");
}

}  // namespace convoy::config
