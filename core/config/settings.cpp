#include "core/config/settings.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "core/base/error.hpp"
#include "core/config/yaml_writer.hpp"

namespace convoy::config {
namespace {

void flatten_settings(const Node& node, Settings& settings) {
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

Node tree_of(Experiment experiment, const LayerCatalog& catalog) {
  Node root = experiment_field(experiment, catalog).write();
  assign_paths(root);
  return root;
}

// Makes a written tree into a config that does not mention `keys`.
void leave_out(Node& node, const std::set<std::string>& keys) {
  static const auto source = std::make_shared<const Source>();
  node.source = source;
  if (node.is(Node::Kind::map)) {
    std::erase_if(node.children, [&](const Node& child) { return keys.contains(child.path); });
  }
  for (Node& child : node.children) leave_out(child, keys);
}

// A default may depend on other keys, as the rate does on the optimizer, so the table itself is asked for them.
Settings settings_without(const std::set<std::string>& keys, const Experiment& experiment,
                          const LayerCatalog& catalog) {
  Node root = tree_of(experiment, catalog);
  leave_out(root, keys);
  Experiment reread;
  try {
    experiment_field(reread, catalog).read(root);
  } catch (const base::InputError&) {
    return {};  // one of them is required, so the run has changed in any case
  }
  return settings_of(reread, catalog);
}

bool has_key_starting(const Settings& settings, const std::string& start) {
  const auto found = settings.lower_bound(start);
  return found != settings.end() && found->first.starts_with(start);
}

// A list of bare names is one setting, as in "[flip]", but it has one for each item as soon as any has options.
void split_lists_like(const Settings& now, Settings& recorded) {
  for (const auto& [key, value] : Settings(recorded)) {
    if (!value.starts_with('[') || !has_key_starting(now, key + "[")) continue;
    recorded.erase(key);
    std::istringstream items(value.substr(1));
    int index = 0;
    for (std::string item; items >> item;)
      recorded[fmt::format("{}[{}]", key, index++)] = item.substr(0, item.size() - 1);
  }
}

// The record as this version would have written it.
Settings with_new_defaults(Settings recorded, const Settings& now, const Experiment& experiment,
                           const LayerCatalog& catalog) {
  split_lists_like(now, recorded);
  std::set<std::string> lacking;
  for (const auto& [key, value] : now) {
    // An item that was added to a list is a change, even if all its options have their defaults.
    const std::string item = key.substr(0, key.rfind(']') + 1);
    if (!recorded.contains(key) && has_key_starting(recorded, item)) lacking.insert(key);
  }
  // A choice without options is recorded as "loss: mse", and once it has gained some as "loss.mse.option: value".
  std::erase_if(recorded, [&](const auto& old) { return has_key_starting(now, old.first + "." + old.second + "."); });
  for (const auto& setting : settings_without(lacking, experiment, catalog)) {
    if (lacking.contains(setting.first)) recorded.insert(setting);
  }
  return recorded;
}

std::string setting_or_unset(const Settings& settings, const std::string& key) {
  const auto found = settings.find(key);
  return found != settings.end() ? found->second : "unset";
}

// Records are JSON, which cannot hold bytes that are not UTF-8.
std::string as_recorded(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

Settings settings_of(Experiment experiment, const LayerCatalog& catalog) {
  Settings settings;
  flatten_settings(tree_of(std::move(experiment), catalog), settings);
  return settings;
}

Settings shared_settings(const Experiment& experiment, const LayerCatalog& catalog) {
  Settings settings = settings_of(experiment, catalog);
  std::erase_if(settings, [](const auto& setting) {
    const Role role = role_of(setting.first);
    return role == Role::placement || role == Role::location;
  });
  return settings;
}

Role role_of(std::string_view key) {
  static Experiment unused;
  static const Field table = experiment_field(unused, {});
  return role_within(table, key);
}

bool SettingChange::may_resume() const { return role_of(key) == Role::adjustable || role_of(key) == Role::placement; }

std::string SettingChange::describe() const { return fmt::format("{} was {} and is now {}", key, before, after); }

std::vector<SettingChange> find_changes(const RunRecord& record, const Settings& now, const Experiment& experiment,
                                        const LayerCatalog& catalog) {
  const Settings asked = with_new_defaults(record.asked, now, experiment, catalog);
  Settings both = asked;
  both.insert(now.begin(), now.end());
  std::vector<SettingChange> changes;
  for (const auto& [key, value] : both) {
    SettingChange change{key, setting_or_unset(asked, key), setting_or_unset(now, key)};
    if (as_recorded(change.before) == as_recorded(change.after)) continue;
    if (const auto settled = record.settled.find(key); settled != record.settled.end()) {
      if (change.after == settled->second || change.after == "auto") continue;
      change.before = settled->second;
    }
    changes.push_back(std::move(change));
  }
  return changes;
}

}  // namespace convoy::config
