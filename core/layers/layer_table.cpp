#include "core/layers/layer_table.hpp"

#include <algorithm>
#include <mutex>

#include "core/base/error.hpp"

namespace convoy::layers {

// Each is defined in types/, in the layer's own file.
LayerType conv_type();
LayerType dense_type();
LayerType max_pool_type();
LayerType avg_pool_type();
LayerType global_avg_pool_type();
LayerType adaptive_avg_pool_type();
LayerType flatten_type();
LayerType batch_norm_type();
LayerType group_norm_type();
LayerType dropout_type();
LayerType residual_type();
LayerType concat_type();
LayerType softmax_type();
std::vector<LayerType> activation_types();

namespace {

std::vector<LayerType> built_in_types() {
  std::vector<LayerType> types{
      conv_type(),     dense_type(),           max_pool_type(),
      avg_pool_type(), global_avg_pool_type(), adaptive_avg_pool_type(),
      flatten_type(),  batch_norm_type(),      group_norm_type(),
      dropout_type(),  residual_type(),        concat_type(),
      softmax_type(),
  };
  for (LayerType& activation : activation_types()) types.push_back(std::move(activation));
  return types;
}

struct TypeTable {
  TypeTable() {
    for (const LayerType& type : built_in_types()) types[type.rules.type] = std::make_shared<LayerType>(type);
  }

  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const LayerType>> types;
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
  if (std::ranges::count(built_in_layer_rules(), name, &LayerRules::type) > 0) {
    throw base::InputError("register_layer: '" + name + "' is a built-in layer; choose another name");
  }
  TypeTable& table = type_table();
  const std::scoped_lock lock(table.mutex);
  if (!table.types.try_emplace(name, std::make_shared<LayerType>(std::move(type))).second) {
    throw base::InputError("register_layer: '" + name + "' is registered already; register each type once");
  }
}

}  // namespace convoy::layers
