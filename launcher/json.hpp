#pragma once

// Writes JSON on one line, without building a tree: step rows are written thousands of times a second.

#include <concepts>
#include <string>
#include <string_view>

namespace convoy::launcher {

// Bytes that are not UTF-8, as in some file names, become U+FFFD.
std::string json_text(std::string_view text);
// A NaN or an infinity becomes null.
std::string json_text(double value);
std::string json_text(float value);
std::string json_text(std::integral auto value) { return std::to_string(value); }

template <class Values>
std::string json_array(const Values& values) {
  std::string text = "[";
  for (const auto& value : values) text.append(text.size() > 1 ? ", " : "").append(json_text(value));
  return text + "]";
}

class JsonObject {
 public:
  JsonObject& add_raw(std::string_view key, std::string_view json);
  template <class Value>
  JsonObject& add(std::string_view key, const Value& value) {
    return add_raw(key, json_text(value));
  }
  std::string text() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

inline std::string json_text(const JsonObject& object) { return object.text(); }

template <class Map>
JsonObject json_object(const Map& map) {
  JsonObject object;
  for (const auto& [key, value] : map) object.add(key, value);
  return object;
}

std::string indent_json(std::string_view json);

}  // namespace convoy::launcher
