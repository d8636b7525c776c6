#include "launcher/config/document.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/config/fields.hpp"
#include "core/config/scalars.hpp"
#include "launcher/config/yaml_reader.hpp"

namespace convoy::launcher {
namespace {

using config::Node;
using config::Source;

constexpr int longest_extends_chain = 16;

// Reads one byte past the limit, so that a huge or endless file is refused at once.
std::string read_config_bytes(const std::filesystem::path& path, const std::string& blamed) {
  if (std::error_code unknown; is_directory(path, unknown) || path.extension() == ".safetensors") {
    throw base::InputError(fmt::format("{}{}: is a {}, but a YAML config belongs here", blamed, path.string(),
                                       path.extension() == ".safetensors" ? "model" : "folder"));
  }
  std::string bytes(max_config_bytes + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  if (!file && !file.eof()) {
    throw base::InputError(
        fmt::format("{}{}: cannot be read: {}", blamed, path.string(), std::generic_category().message(errno)));
  }
  bytes.resize(file.gcount());
  return bytes;
}

// "schedule: cosine" stands for "schedule: {type: cosine}", also where a later key is set beside it.
void spell_out_short_form(Node& node) {
  if (node.is(Node::Kind::scalar) && (node.key == "optimizer" || node.key == "schedule")) node.add("type", node);
}

// Maps merge, a null removes a key, and anything else replaces what was there.
void lay_over(Node& below, Node above) {
  if (above.is(Node::Kind::map)) spell_out_short_form(below);
  if (!below.is(Node::Kind::map) || !above.is(Node::Kind::map)) {
    below = std::move(above);
    return;
  }
  below.source = above.source;
  below.line = above.line;
  for (Node& child : above.children) {
    Node* old = below.find(child.key);
    if (old == nullptr) {
      below.children.push_back(std::move(child));
    } else if (child.is(Node::Kind::null)) {
      below.children.erase(below.children.begin() + (old - below.children.data()));
    } else {
      lay_over(*old, std::move(child));
    }
  }
}

Node read_with_bases(const std::filesystem::path& path, int depth, const std::string& blamed) {
  const std::string bytes = read_config_bytes(path, blamed);
  const auto folder = std::filesystem::weakly_canonical(std::filesystem::absolute(path).parent_path());
  Node root = read_yaml(bytes, std::make_shared<Source>(Source{path.string(), true, folder, -depth}));
  if (!root.is(Node::Kind::map)) root.fail("a config holds keys such as 'data:' and 'model:', not " + root.describe());
  // These only hold anchors for use further down.
  std::erase_if(root.children, [](const Node& child) { return child.key.starts_with("x-"); });
  assign_paths(root);
  const Node* extends = root.find("extends");
  if (extends == nullptr) return root;
  if (depth == longest_extends_chain) {
    extends->fail(fmt::format("these files extend each other in a circle, or over {} deep", longest_extends_chain));
  }
  Node merged = read_with_bases(read_path(*extends), depth + 1, extends->origin() + ": ");
  std::erase_if(root.children, [](const Node& child) { return child.key == "extends"; });
  lay_over(merged, std::move(root));
  return merged;
}

// "layers[2].conv" and "layers.2.conv" are the same three steps.
std::vector<std::string> split_key(std::string_view key) {
  std::vector<std::string> steps;
  while (!key.empty()) {
    const size_t length = std::min(key.find_first_of(".[] "), key.size());
    if (length > 0) steps.push_back(base::lower_case(key.substr(0, length)));
    key.remove_prefix(std::min(length + 1, key.size()));
  }
  return steps;
}

Node& step_into(Node& parent, const std::string& step, const Node& flag) {
  if (parent.is(Node::Kind::list)) {
    const auto index = config::parse_integer(step);
    if (index && *index >= 0 && *index < std::ssize(parent.children)) return parent.children[*index];
    flag.fail(fmt::format("'{}' is not a position in {}; they count from 0", step, parent.describe()));
  }
  spell_out_short_form(parent);
  Node* child = parent.find(step);
  return child != nullptr ? *child : parent.add(step, flag);
}

void apply_assignment(Node& root, const std::string& assignment, int precedence) {
  const Node flag{.source = std::make_shared<Source>(
                      Source{"--set " + assignment, false, std::filesystem::current_path(), precedence})};
  const size_t equals = assignment.find('=');
  const std::vector<std::string> steps = split_key(std::string_view(assignment).substr(0, equals));
  if (equals == std::string::npos || equals + 1 == assignment.size() || steps.empty() ||
      steps.size() > max_config_depth) {
    flag.fail("needs a key and a value, as in --set train.epochs=10");
  }
  Node value = read_yaml(assignment.substr(equals + 1), flag.source);
  Node* parent = &root;
  for (size_t i = 0; i + 1 < steps.size(); ++i) parent = &step_into(*parent, steps[i], flag);
  const bool removes = value.is(Node::Kind::null) && parent->find(steps.back()) != nullptr;
  Node& target = step_into(*parent, steps.back(), flag);
  value.key = target.key;
  target = std::move(value);
  if (removes) std::erase_if(parent->children, [&](const Node& child) { return child.key == steps.back(); });
}

Node with_assignments(Node root, const std::vector<std::string>& assignments) {
  int precedence = 0;
  for (const std::string& assignment : assignments) apply_assignment(root, assignment, ++precedence);
  assign_paths(root);
  return root;
}

}  // namespace

Node read_document(const std::filesystem::path& path, const std::vector<std::string>& assignments) {
  if (path.empty()) throw base::InputError("the config's path is empty");
  return with_assignments(read_with_bases(path, 0, ""), assignments);
}

Node read_assignments(const std::vector<std::string>& assignments) {
  return with_assignments(read_yaml("{}", std::make_shared<Source>(Source{"--set"})), assignments);
}

}  // namespace convoy::launcher
