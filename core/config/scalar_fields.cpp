#include <fmt/core.h>

#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "core/base/text.hpp"
#include "core/config/fields.hpp"
#include "core/config/scalars.hpp"

namespace convoy::config {
namespace {

bool within(double value, const Range& range) {
  return (range.low_open ? value > range.low : value >= range.low) &&
         (range.high_open ? value < range.high : value <= range.high);
}

std::string range_in_words(const Range& range) {
  std::string words;
  if (std::isfinite(range.low)) words += fmt::format(" {} {}", range.low_open ? "above" : "of at least", range.low);
  if (std::isfinite(range.high)) words += fmt::format(" and {} {}", range.high_open ? "below" : "at most", range.high);
  return words;
}

std::function<nlohmann::json()> number_schema(const char* type, const Range& range) {
  return [=] {
    nlohmann::json schema{{"type", type}};
    if (std::isfinite(range.low)) schema[range.low_open ? "exclusiveMinimum" : "minimum"] = range.low;
    if (std::isfinite(range.high)) schema[range.high_open ? "exclusiveMaximum" : "maximum"] = range.high;
    return schema;
  };
}

[[noreturn]] void refuse_number(const Node& node, std::string_view kind, const Range& range) {
  const bool comma = node.text.find(',') != std::string::npos;
  node.fail(fmt::format("needs {}{}, not {}{}", kind, range_in_words(range), node.describe(),
                        comma ? "; numbers have a decimal point and no commas" : ""));
}

template <class Integer>
Field any_integer_field(Integer& value, const Range& range) {
  return {[&value, range](const Node& node) {
            const auto number = parse_integer(node.text);
            if (!number || !within(static_cast<double>(*number), range)) refuse_number(node, "a whole number", range);
            if (*number != static_cast<Integer>(*number)) {
              node.fail(fmt::format("{} is too large; the most is {}", *number, std::numeric_limits<Integer>::max()));
            }
            value = static_cast<Integer>(*number);
          },
          [&value] { return plain_node(std::to_string(value)); }, number_schema("integer", range)};
}

// The shortest text that reads back the same. Readers of YAML 1.1 take "1e-05" for a string.
std::string real_text(double value) {
  std::string text = fmt::format("{}", value);
  const size_t exponent = text.find('e');
  if (exponent != std::string::npos && text.find('.') == std::string::npos) text.insert(exponent, ".0");
  return text;
}

const std::string& read_text(const Node& node) {
  if (node.text.empty() || !node.is(Node::Kind::scalar)) node.fail("needs a name, not " + node.describe());
  return node.text;
}

}  // namespace

std::string read_path(const Node& node) {
  const std::string& text = read_text(node);
  const char* home = std::getenv("HOME");
  if (text.starts_with("~/") && home != nullptr) return home + text.substr(1);
  std::filesystem::path path = node.source->folder;
  for (const std::filesystem::path& part : std::filesystem::path(text)) {
    // After a symbolic link, ".." is not the folder before it.
    std::error_code unreadable;
    if (part == ".." && std::filesystem::is_directory(std::filesystem::symlink_status(path, unreadable))) {
      path = path.filename() == ".." ? path / part : path.parent_path();
    } else if (part != "." && !part.empty()) {
      path /= part;
    }
  }
  return path.string();
}

Field boolean_field(bool& value) {
  return {[&value](const Node& node) {
            const auto truth = parse_boolean(node.text);
            if (!truth) node.fail("needs true or false, not " + node.describe());
            value = *truth;
          },
          [&value] { return plain_node(value ? "true" : "false"); },
          [] {
            return nlohmann::json{{"type", "boolean"}};
          }};
}

Field integer_field(int& value, Range range) { return any_integer_field(value, range); }

Field integer_field(int64_t& value, Range range) { return any_integer_field(value, range); }

Field real_field(double& value, Range range) {
  return {[&value, range](const Node& node) {
            const auto number = parse_real(node.text);
            // Devices compute in fp32, where a larger number is infinite.
            if (!number || !within(*number, range) || std::abs(*number) > std::numeric_limits<float>::max()) {
              refuse_number(node, "a finite number", range);
            }
            value = *number;
          },
          [&value] { return plain_node(real_text(value)); }, number_schema("number", range)};
}

Field optional_real(std::optional<double>& slot, Range range) {
  return optional_of(slot, [range](double& value) { return real_field(value, range); });
}

Field text_field(std::string& value) {
  return {[&value](const Node& node) { value = read_text(node); },
          [&value] { return value.empty() ? Node{} : string_node(value); },
          [] {
            return nlohmann::json{{"type", "string"}};
          },
          true};
}

Field path_field(std::string& value) {
  Field field = text_field(value);
  field.read = [&value](const Node& node) { value = read_path(node); };
  return field;
}

Field choice_field(std::string& value, std::vector<std::string> names) {
  Field field = text_field(value);
  field.may_be_null = false;
  field.read = [&value, names](const Node& node) {
    value = base::lower_case(node.text);
    if (std::ranges::count(names, value) > 0) return;
    if (!node.is(Node::Kind::scalar)) {
      node.fail(fmt::format("needs one of {}, not {}", base::join(names, ", "), node.describe()));
    }
    node.fail(fmt::format("{} is unknown; {}", node.describe(), base::suggest(value, names)));
  };
  field.schema = [names] { return nlohmann::json{{"enum", names}}; };
  field.choices = std::move(names);
  return field;
}

Field then(Field field, const std::function<void(const Node&)>& after) {
  field.read = [read = field.read, after](const Node& node) {
    read(node);
    after(node);
  };
  return field;
}

}  // namespace convoy::config
