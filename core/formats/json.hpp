#pragma once

// For this folder's source files alone, since nlohmann/json.hpp is slow to compile.

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "core/base/error.hpp"

namespace convoy::formats {

using Json = nlohmann::json;

// Refuses a repeated key, and nesting so deep that walking it could exhaust the stack.
// Throws base::InputError, which starts with `what`.
inline Json parse_json(std::string_view text, const std::string& what) {
  constexpr int deepest = 200;
  std::vector<std::set<std::string>> open_objects;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > deepest) throw base::InputError(what + " nests too deeply; the file is damaged");
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event == Json::parse_event_t::key && !open_objects.back().insert(parsed.get<std::string>()).second) {
      throw base::InputError(what + " has the key '" + parsed.get<std::string>() + "' twice; the file is damaged");
    }
    return event != Json::parse_event_t::value && event != Json::parse_event_t::object_end &&
           event != Json::parse_event_t::array_end;
  };
  // The checking pass keeps no value: with a callback, the parser takes quadratic time in those that it keeps.
  std::ignore = Json::parse(text.begin(), text.end(), check, false);
  Json json = Json::parse(text.begin(), text.end(), nullptr, false);
  if (json.is_discarded()) throw base::InputError(what + " is not valid JSON; the file is damaged");
  return json;
}

// Bytes that are not UTF-8, as a folder's name may hold, become U+FFFD.
inline std::string json_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace convoy::formats
