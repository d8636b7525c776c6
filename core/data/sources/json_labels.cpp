#include "core/data/sources/json_labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/encoding.hpp"
#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

// "a.b" is a field of that name, or else the field b of the object a. Null if there is none.
const nlohmann::json* find_field(const nlohmann::json& record, const std::string& name) {
  if (const auto found = record.find(name); found != record.end()) return &*found;
  const size_t dot = name.find('.');
  const auto outer = dot == name.npos ? record.end() : record.find(name.substr(0, dot));
  return outer == record.end() ? nullptr : find_field(*outer, name.substr(dot + 1));
}

// Python writes NaN and Infinity, which JSON does not have. Outside strings, they become null.
std::string with_nulls(std::string_view json) {
  constexpr std::string_view words[] = {"NaN", "Infinity", "-Infinity"};
  std::string strict;
  for (bool in_string = false; !json.empty();) {
    const auto* word =
        std::ranges::find_if(words, [&](std::string_view each) { return !in_string && json.starts_with(each); });
    const std::string_view piece = word != std::end(words) ? *word : json.substr(0, json[0] == '\\' ? 2 : 1);
    in_string = in_string != (piece == "\"");
    strict += word != std::end(words) ? "null" : piece;
    json.remove_prefix(piece.size());
  }
  return strict;
}

std::string json_label_text(const nlohmann::json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
}

}  // namespace

std::vector<std::string> json_labels(const FileBytes& tar, const TarMember& member,
                                     const config::ColumnsSpec& columns) {
  if (member.content.size() > max_json_label_bytes) {
    tar.reject(fmt::format("{} is beyond the limit of {} bytes for a JSON label", member.name, max_json_label_bytes));
  }
  const auto record = nlohmann::json::parse(with_nulls(base::to_utf8(member.content)), nullptr, false);
  if (!record.is_object()) tar.reject(member.name + " is not a valid JSON object");
  std::vector<std::string> labels;
  for (const std::string& name : columns.label) {
    const nlohmann::json* const value = find_field(record, name);
    if (value == nullptr) {
      std::vector<std::string> names;
      for (auto field = record.begin(); field != record.end(); ++field) names.push_back(excerpt(field.key()));
      tar.reject(fmt::format("{} has no field '{}' for data.columns.label; {}", member.name, name,
                             names.empty() ? "it is empty" : base::suggest(name, names)));
    }
    if (value->is_array() && !columns.separator.empty()) {
      std::vector<std::string> tags;
      for (const nlohmann::json& tag : *value) {
        if (tag.is_structured())
          tar.reject(fmt::format("the field '{}' of {} is not a list of tags", name, member.name));
        tags.push_back(json_label_text(tag));
      }
      labels.push_back(base::join(tags, columns.separator));
    } else if (value->is_structured()) {
      tar.reject(fmt::format("the field '{}' of {} is not one name or number", name, member.name));
    } else {
      labels.push_back(json_label_text(*value));
    }
  }
  return labels;
}

}  // namespace convoy::data
