#include "core/layers/layer_table.hpp"

#include <algorithm>
#include <mutex>

#include "core/base/error.hpp"

namespace convoy::layers {

namespace {

// The names that a registered layer may not take. It may take that of any other built-in layer, so that a program keeps
// working when Convoy gains a layer of the same name.
constexpr std::string_view reserved_names[] = {
    "adaptive_avg_pool", "avg_pool",   "batch_norm", "concat",   "conv", "dense", "dropout",  "flatten", "gelu",
    "global_avg_pool",   "group_norm", "leaky_relu", "max_pool", "relu", "relu6", "residual", "sigmoid", "silu",
    "softmax",           "tanh"};

struct TypeTable {
  TypeTable() {
    for (const LayerType& type : built_in_types()) types[type.rules.type] = std::make_shared<LayerType>(type);
  }

  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const LayerType>> types;
  std::set<std::string> registered;
};

TypeTable& type_table() {
  static TypeTable table;
  return table;
}

}  // namespace

std::vector<LayerRules> built_in_layer_rules() {
  std::vector<LayerRules> rules;
  for (LayerType& type : built_in_types()) rules.push_back(std::move(type.rules));
  return rules;
}

std::shared_ptr<const LayerType> find_layer_type(const std::string& name) {
  TypeTable& table = type_table();
  const std::scoped_lock lock(table.mutex);
  const auto found = table.types.find(name);
  return found == table.types.end() ? nullptr : found->second;
}

std::vector<std::string> layer_type_names() {
  TypeTable& table = type_table();
  const std::scoped_lock lock(table.mutex);
  std::vector<std::string> names;
  for (const auto& entry : table.types) names.push_back(entry.first);
  return names;
}

void register_layer_type(LayerType type) {
  const std::string name = type.rules.type;
  if (std::ranges::count(reserved_names, name) > 0) {
    throw base::InputError("register_layer: '" + name + "' is a built-in layer; choose another name");
  }
  TypeTable& table = type_table();
  const std::scoped_lock lock(table.mutex);
  if (!table.registered.insert(name).second) {
    throw base::InputError("register_layer: '" + name + "' is registered already; register each type once");
  }
  table.types[name] = std::make_shared<LayerType>(std::move(type));
}

}  // namespace convoy::layers
