#include "core/layers/parts/context.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace convoy::layers {
namespace {

// Small enough that a product of two, or a padded side, cannot overflow.
constexpr int64_t largest_option = 1 << 24;

const OptionRule* find_rule(const LayerRules& rules, const std::string& name) {
  const auto found = std::ranges::find(rules.options, name, &OptionRule::name);
  return found == rules.options.end() ? nullptr : &*found;
}

bool holds_size(const config::OptionValue& value) {
  const auto* pair = std::get_if<std::vector<int64_t>>(&value);
  return std::holds_alternative<int64_t>(value) || (pair != nullptr && pair->size() == 2);
}

// What the value should have been; empty if it is fine.
std::string expected_instead(const OptionRule& rule, const config::OptionValue& value) {
  const bool whole = std::holds_alternative<int64_t>(value);
  const bool word = std::holds_alternative<std::string>(value);
  switch (rule.type) {
    case OptionType::boolean:
      return std::holds_alternative<bool>(value) ? "" : "true or false";
    case OptionType::integer:
      return whole ? "" : "a whole number";
    case OptionType::real:
      return whole || std::holds_alternative<double>(value) ? "" : "a number";
    case OptionType::choice:
      return word ? "" : "one of " + base::join(rule.choices, ", ");
    case OptionType::size:
      return holds_size(value) ? "" : "a whole number or [height, width]";
    case OptionType::padding:
      return holds_size(value) || word ? "" : "a whole number, [height, width], " + base::join(rule.choices, " or ");
    default:
      return "a list of layers";
  }
}

bool names_list(const OptionRule& rule, const std::string& list, size_t position) {
  if (rule.type == OptionType::layer_lists) return list == fmt::format("{}.{}", rule.name, position);
  return rule.type == OptionType::layer_list && list == rule.name;
}

[[noreturn]] void fail_unknown(const LayerContext& layer, const std::string& option) {
  std::vector<std::string> known{"name", "from"};
  for (const OptionRule& rule : layer.rules->options) known.push_back(rule.name);
  layer.fail(fmt::format("there is no option '{}'; {}", option, base::suggest(option, known)));
}

void check_option(const LayerContext& layer, const std::string& name, const config::OptionValue& value) {
  const OptionRule* rule = find_rule(*layer.rules, name);
  if (rule == nullptr) fail_unknown(layer, name);
  const std::string expected = expected_instead(*rule, value);
  if (!expected.empty()) layer.fail(fmt::format("{} must be {}", name, expected));
  const auto* word = std::get_if<std::string>(&value);
  if (word != nullptr && std::ranges::count(rule->choices, *word) == 0) {
    layer.fail(fmt::format("{} cannot be '{}'; {}", name, *word, base::suggest(*word, rule->choices)));
  }
}

int in_range(const LayerContext& layer, const std::string& option, int64_t value, int least) {
  if (value < least || value > largest_option) {
    layer.fail(fmt::format("{} must be from {} to {}, not {}", option, least, largest_option, value));
  }
  return static_cast<int>(value);
}

void check_elements(const LayerContext& layer, const std::string& what, const std::vector<int64_t>& sizes) {
  int64_t product = 1;
  for (const int64_t size : sizes) {
    if (size < 1) layer.fail(fmt::format("its {} would be {}, which is empty", what, format_sizes(sizes)));
    if (size > most_elements / product) {
      layer.fail(fmt::format("its {} would be {}, above the limit of {} values; make the layer or its input smaller",
                             what, format_sizes(sizes), most_elements));
    }
    product *= size;
  }
}

}  // namespace

void LayerContext::fail(const std::string& problem) const {
  const std::string place = spec.origin.empty() ? "layer " + path : spec.origin;
  throw base::InputError(fmt::format("{} ({}): {}", place, spec.type, problem));
}

void LayerContext::check_options() const {
  std::set<std::string> given;
  for (const auto& [name, value] : spec.options) {
    check_option(*this, name, value);
    given.insert(name);
  }
  for (size_t position = 0; position < spec.lists.size(); ++position) {
    const std::string& list = spec.lists[position].first;
    const OptionRule* rule = find_rule(*rules, list.substr(0, list.find('.')));
    if (rule == nullptr || !names_list(*rule, list, position)) fail_unknown(*this, list);
    given.insert(rule->name);
  }
  for (const OptionRule& rule : rules->options) {
    if (rule.required && !given.contains(rule.name)) fail(fmt::format("it needs '{}': {}", rule.name, rule.help));
  }
}

bool LayerContext::has(const std::string& option) const { return spec.options.contains(option); }

const config::OptionValue& LayerContext::value(const std::string& option) const {
  return has(option) ? spec.options.at(option) : find_rule(*rules, option)->fallback.value();
}

bool LayerContext::boolean(const std::string& option) const { return std::get<bool>(value(option)); }

int LayerContext::count(const std::string& option) const {
  return in_range(*this, option, std::get<int64_t>(value(option)), 1);
}

std::array<int, 2> LayerContext::size(const std::string& option, int least) const {
  const auto* both = std::get_if<int64_t>(&value(option));
  const auto sides = both != nullptr ? std::vector{*both, *both} : std::get<std::vector<int64_t>>(value(option));
  return {in_range(*this, option, sides[0], least), in_range(*this, option, sides[1], least)};
}

double LayerContext::real(const std::string& option) const {
  const auto* whole = std::get_if<int64_t>(&value(option));
  const double number = whole != nullptr ? static_cast<double>(*whole) : std::get<double>(value(option));
  if (!std::isfinite(static_cast<float>(number))) fail(fmt::format("{} must be finite, not {}", option, number));
  return number;
}

double LayerContext::positive_real(const std::string& option) const {
  const double number = real(option);
  if (static_cast<float>(number) <= 0) fail(fmt::format("{} must be above 0, not {}", option, number));
  return number;
}

const std::string& LayerContext::choice(const std::string& option) const {
  return std::get<std::string>(value(option));
}

base::ImageShape LayerContext::output_shape(int64_t channels, int64_t height, int64_t width) const {
  check_elements(*this, "output", {channels, height, width});
  return {static_cast<int>(channels), static_cast<int>(height), static_cast<int>(width)};
}

int LayerContext::declare(ir::Parameter parameter, const Initializer& initializer) const {
  check_elements(*this, parameter.name.empty() ? "tensor" : parameter.name, parameter.shape);
  parameter.name = parameter.name.empty() ? path : path + "." + parameter.name;
  if (!model.parameter_names.insert(parameter.name).second) {
    fail(fmt::format("an earlier layer also has a tensor '{}'; give each layer a name of its own", parameter.name));
  }
  if (parameter.role != ir::ParameterRole::running_statistic) {
    parameter.frozen |= model.is_frozen(parameter.name);
    model.rows[row].parameters += parameter.count();
    model.rows[row].trainable += parameter.frozen ? 0 : parameter.count();
  }
  model.parameters.push_back(std::move(parameter));
  model.initializers.push_back(initializer);
  return static_cast<int>(model.parameters.size() - 1);
}

void LayerContext::count_flops(double flops) const { model.rows[row].flops += flops; }

TensorInfo LayerContext::add(Node node) const {
  node.layer = path;
  node.output.node = static_cast<int>(model.nodes.size());
  return model.nodes.emplace_back(std::move(node)).output;
}

}  // namespace convoy::layers
