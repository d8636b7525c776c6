#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace convoy::launcher {

using Json = nlohmann::ordered_json;

// In both, a NaN or an infinity becomes null, and bytes that are not UTF-8, as in some file names, become U+FFFD.
std::string json_line(const Json& json);
std::string indented_json(const Json& json);

template <class Value>
Json value_or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace convoy::launcher
