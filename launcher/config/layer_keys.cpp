#include "launcher/config/layer_keys.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/config/scalars.hpp"
#include "core/layers/option_table.hpp"

namespace convoy::launcher {
namespace {

using namespace config;
using layers::OptionRule;
using layers::OptionType;
using LayerList = std::vector<LayerSpec>;

const std::vector<layers::LayerRules>& layer_rules() {
  static const auto rules = layers::built_in_layer_rules();
  return rules;
}

// One alternative of an option's value. A default is always written and never stored, so giving it changes nothing.
template <class Value, class MakeField>
Field option_as(LayerSpec& layer, const OptionRule& rule, MakeField make) {
  const auto load = [&layer, &rule]() -> std::optional<Value> {
    const auto given = layer.options.find(rule.name);
    const auto value = given != layer.options.end() ? given->second : rule.fallback;
    if (!value || !std::holds_alternative<Value>(*value)) return std::nullopt;
    return std::get<Value>(*value);
  };
  const auto store = [&layer, &rule](const Value& value) {
    if (rule.fallback != config::OptionValue(value)) layer.options[rule.name] = value;
  };
  return through<Value>(make, load, store);
}

Field whole_number_field(int64_t& value) { return integer_field(value, any_number); }

Field size_option(LayerSpec& layer, const OptionRule& rule) {
  const auto pair = [](std::vector<int64_t>& sides) { return list_of(sides, whole_number_field, 2); };
  return single_or_list(option_as<int64_t>(layer, rule, whole_number_field),
                        option_as<std::vector<int64_t>>(layer, rule, pair));
}

Field choice_option(LayerSpec& layer, const OptionRule& rule) {
  return option_as<std::string>(layer, rule, [&rule](std::string& name) { return choice_field(name, rule.choices); });
}

Field padding_option(LayerSpec& layer, const OptionRule& rule) {
  if (rule.choices.empty()) return size_option(layer, rule);
  const Field size = size_option(layer, rule), named = choice_option(layer, rule);
  Field field = single_or_list(named, size);
  field.read = [=](const Node& node) {
    (node.is(Node::Kind::list) || parse_real(node.text) ? size : named).read(node);
  };
  return field;
}

std::optional<LayerList> find_list(const LayerSpec& layer, const std::string& name) {
  const auto found = std::ranges::find(layer.lists, name, [](const auto& list) { return list.first; });
  return found != layer.lists.end() ? std::optional(found->second) : std::nullopt;
}

Field list_option(LayerSpec& layer, const std::string& name) {
  return through<LayerList>(
      layer_list_field, [&layer, name] { return find_list(layer, name); },
      [&layer, name](const LayerList& list) { layer.lists.emplace_back(name, list); });
}

Field lists_option(LayerSpec& layer, const std::string& name) {
  const auto load = [&layer, name] {
    std::vector<LayerList> lists;
    while (auto list = find_list(layer, fmt::format("{}.{}", name, lists.size()))) lists.push_back(std::move(*list));
    return lists;
  };
  const auto store = [&layer, name](const std::vector<LayerList>& lists) {
    for (size_t i = 0; i < lists.size(); ++i) layer.lists.emplace_back(fmt::format("{}.{}", name, i), lists[i]);
  };
  return through<std::vector<LayerList>>([](auto& lists) { return list_of(lists, layer_list_field); }, load, store);
}

Field option_field(LayerSpec& layer, const OptionRule& rule) {
  switch (rule.type) {
    case OptionType::boolean:
      return option_as<bool>(layer, rule, boolean_field);
    case OptionType::integer:
      return option_as<int64_t>(layer, rule, whole_number_field);
    case OptionType::real:
      return option_as<double>(layer, rule, [](double& value) { return real_field(value, any_number); });
    case OptionType::choice:
      return choice_option(layer, rule);
    case OptionType::size:
      return size_option(layer, rule);
    case OptionType::padding:
      return padding_option(layer, rule);
    case OptionType::layer_list:
      return list_option(layer, rule.name);
    case OptionType::layer_lists:
      break;
  }
  return lists_option(layer, rule.name);
}

Field from_field(LayerSpec& layer) {
  using Names = std::vector<std::string>;
  return through<Names>([](Names& names) { return list_of(names, text_field, 0, true); },
                        [&layer] { return layer.from.empty() ? std::nullopt : std::optional(layer.from); },
                        [&layer](const Names& names) { layer.from = names; });
}

std::vector<Key> layer_keys(LayerSpec& layer) {
  std::vector<Key> keys;
  for (const OptionRule& rule : std::ranges::find(layer_rules(), layer.type, &layers::LayerRules::type)->options) {
    keys.push_back(
        {.name = rule.name, .help = rule.help, .field = option_field(layer, rule), .required = rule.required});
    keys.back().field.may_be_null |= !rule.fallback;
  }
  keys.push_back({"name", "replaces the layer's position in its tensors' names", text_field(layer.name)});
  keys.push_back({"from", "the earlier layers that it reads, by name; by default the previous one", from_field(layer)});
  return keys;
}

Field nested_layer_field(LayerSpec& layer) {
  Field field = layer_field(layer);
  field.schema = [] { return nlohmann::json{{"$ref", fmt::format("#/definitions/{}", layer_definition)}}; };
  return field;
}

}  // namespace

const LayerCatalog& layer_catalog() {
  static const LayerCatalog catalog{layer_list_field, layers::preset_names()};
  return catalog;
}

Field layer_field(LayerSpec& layer) {
  std::vector<std::string> types;
  for (const layers::LayerRules& rules : layer_rules()) types.push_back(rules.type);
  return then(tagged_field(choice_field(layer.type, types), [&layer] { return layer_keys(layer); }),
              [&layer](const Node& node) { layer.origin = node.origin(); });
}

Field layer_list_field(LayerList& layers) { return list_of(layers, nested_layer_field); }

}  // namespace convoy::launcher
