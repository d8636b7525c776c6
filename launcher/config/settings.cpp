#include "launcher/config/settings.hpp"

#include <fmt/core.h>

#include "launcher/config/keys.hpp"
#include "launcher/config/yaml_writer.hpp"

namespace convoy::launcher {
namespace {

void flatten_settings(const Node& node, config::Settings& settings) {
  const bool is_value = !node.is(Node::Kind::map) && std::ranges::all_of(node.children, [](const Node& item) {
    return item.is(Node::Kind::scalar);
  });
  if (is_value) {
    settings[node.path] = write_yaml_line(node);
    return;
  }
  for (const Node& child : node.children) flatten_settings(child, settings);
}

Role role_within(const Field& section, std::string_view key) {
  const std::string_view first = key.substr(0, key.find_first_of(".["));
  const auto found = std::ranges::find(section.keys, first, &Key::name);
  if (found == section.keys.end()) return Role::arithmetic;
  if (found->role != Role::arithmetic || first == key) return found->role;
  return role_within(found->field, key.substr(first.size() + 1));
}

}  // namespace

std::string experiment_yaml(config::Experiment experiment) { return write_yaml(experiment_field(experiment).write()); }

config::Settings settings_of(config::Experiment experiment) {
  Node root = experiment_field(experiment).write();
  assign_paths(root);
  config::Settings settings;
  flatten_settings(root, settings);
  return settings;
}

Role role_of(std::string_view key) {
  static config::Experiment unused;
  static const Field table = experiment_field(unused);
  return role_within(table, key);
}

std::string config_schema() {
  config::Experiment experiment;
  config::LayerSpec layer;
  std::string extended;
  std::vector<Key> keys = experiment_field(experiment).keys;
  keys.insert(keys.begin(), {"extends", "a config that this one builds on", path_field(extended)});
  return fmt::format(R"({{"$schema": "http://json-schema.org/draft-07/schema#", "title": "Convoy config", {}, )"
                     R"("patternProperties": {{"^x-": {{}}}}, "definitions": {{"{}": {{{}}}}}}})",
                     section_field(keys).schema(), layer_definition, layer_field(layer).schema());
}

}  // namespace convoy::launcher
