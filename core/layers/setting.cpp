#include "core/layers/setting.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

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

[[noreturn]] void fail_unknown(const Setting& setting, const std::string& option) {
  std::vector<std::string> known{"name"};
  for (const OptionRule& rule : setting.rules->options) known.push_back(rule.name);
  setting.fail(fmt::format("there is no option '{}'; {}", option, base::suggest(option, known)));
}

void check_option(const Setting& setting, const std::string& name, const config::OptionValue& value) {
  const OptionRule* rule = find_rule(*setting.rules, name);
  if (rule == nullptr) fail_unknown(setting, name);
  const std::string expected = expected_instead(*rule, value);
  if (!expected.empty()) setting.fail(fmt::format("{} must be {}", name, expected));
  const auto* word = std::get_if<std::string>(&value);
  if (word != nullptr && std::ranges::count(rule->choices, *word) == 0) {
    setting.fail(fmt::format("{} cannot be '{}'; {}", name, *word, base::suggest(*word, rule->choices)));
  }
}

int in_range(const Setting& setting, const std::string& option, int64_t value, int least) {
  if (value < least || value > largest_option) {
    setting.fail(fmt::format("{} must be from {} to {}, not {}", option, least, largest_option, value));
  }
  return static_cast<int>(value);
}

void check_elements(const Setting& setting, const std::string& what, const std::vector<int64_t>& sizes) {
  int64_t product = 1;
  for (const int64_t size : sizes) {
    if (size < 1) setting.fail(fmt::format("its {} would be {}, which is empty", what, format_sizes(sizes)));
    if (size > most_elements / product) {
      setting.fail(fmt::format("its {} would be {}, above the limit of {} values; make the layer or its input smaller",
                               what, format_sizes(sizes), most_elements));
    }
    product *= size;
  }
}

}  // namespace

bool pattern_covers(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0 ||
         fnmatch((pattern + ".*").c_str(), name.c_str(), FNM_NOESCAPE) == 0;
}

bool Inventory::is_frozen(const std::string& name) const {
  return std::ranges::any_of(freeze, [&](const std::string& pattern) { return pattern_covers(pattern, name); });
}

void Setting::fail(const std::string& problem) const {
  const std::string place = spec.origin.empty() ? "layer " + path : spec.origin;
  throw base::InputError(fmt::format("{} ({}): {}", place, spec.type, problem));
}

void Setting::check_options() const {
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

bool Setting::has(const std::string& option) const { return spec.options.contains(option); }

const config::OptionValue& Setting::value(const std::string& option) const {
  return has(option) ? spec.options.at(option) : find_rule(*rules, option)->fallback.value();
}

bool Setting::boolean(const std::string& option) const { return std::get<bool>(value(option)); }

int Setting::count(const std::string& option) const {
  return in_range(*this, option, std::get<int64_t>(value(option)), 1);
}

std::array<int, 2> Setting::size(const std::string& option, int least) const {
  const auto* both = std::get_if<int64_t>(&value(option));
  const auto sides = both != nullptr ? std::vector{*both, *both} : std::get<std::vector<int64_t>>(value(option));
  return {in_range(*this, option, sides[0], least), in_range(*this, option, sides[1], least)};
}

double Setting::real(const std::string& option) const {
  const auto* whole = std::get_if<int64_t>(&value(option));
  const double number = whole != nullptr ? static_cast<double>(*whole) : std::get<double>(value(option));
  if (!std::isfinite(static_cast<float>(number))) fail(fmt::format("{} must be finite, not {}", option, number));
  return number;
}

double Setting::positive_real(const std::string& option) const {
  const double number = real(option);
  if (static_cast<float>(number) <= 0) fail(fmt::format("{} must be above 0, not {}", option, number));
  return number;
}

const std::string& Setting::choice(const std::string& option) const { return std::get<std::string>(value(option)); }

base::ImageShape Setting::output_shape(int64_t channels, int64_t height, int64_t width) const {
  check_elements(*this, "output", {channels, height, width});
  return {static_cast<int>(channels), static_cast<int>(height), static_cast<int>(width)};
}

int Setting::declare(ir::Parameter parameter, const Start& start) const {
  check_elements(*this, parameter.name, parameter.shape);
  parameter.name = path + "." + parameter.name;
  if (!inventory.parameter_names.insert(parameter.name).second) {
    fail(fmt::format("an earlier layer also has a tensor '{}'; give each layer a name of its own", parameter.name));
  }
  if (parameter.role != ir::ParameterRole::running_statistic) {
    parameter.frozen = inventory.is_frozen(parameter.name);
    inventory.rows[row].parameters += parameter.count();
    inventory.rows[row].trainable += parameter.frozen ? 0 : parameter.count();
  }
  inventory.parameters.push_back(std::move(parameter));
  inventory.starts.push_back(start);
  return static_cast<int>(inventory.parameters.size() - 1);
}

void Setting::count_flops(double flops) const { inventory.rows[row].flops += flops; }

}  // namespace convoy::layers
