#include "launcher/json.hpp"

namespace convoy::launcher {

// People's scripts search for text such as '"kind": "epoch"', and the library writes such spaces only between lines.
std::string json_line(const Json& json) {
  std::string line;
  for (const char byte : json.dump(0, ' ', false, Json::error_handler_t::replace)) {
    if (byte != '\n' || line.back() == ',') line += byte == '\n' ? ' ' : byte;
  }
  return line;
}

std::string indented_json(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace); }

}  // namespace convoy::launcher
