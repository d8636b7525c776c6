#include "launcher/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace convoy::launcher {

std::string json_text(std::string_view text) {
  const auto is_plain = [](unsigned char byte) { return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\'; };
  if (std::ranges::all_of(text, is_plain)) return fmt::format("\"{}\"", text);
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json_text(double value) { return std::isfinite(value) ? fmt::format("{}", value) : "null"; }

std::string json_text(float value) { return std::isfinite(value) ? fmt::format("{}", value) : "null"; }

JsonObject& JsonObject::add_raw(std::string_view key, std::string_view json) {
  members_.append(members_.empty() ? "" : ", ").append(json_text(key)).append(": ").append(json);
  return *this;
}

std::string indent_json(std::string_view json) { return nlohmann::json::parse(json).dump(2); }

}  // namespace convoy::launcher
