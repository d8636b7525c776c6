#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/config/node.hpp"

namespace convoy::launcher {

// A config's lines. Only yaml-cpp parses them; they are kept to explain what it refuses or would misread.
class YamlText {
 public:
  // Throws base::InputError for a file that is not text.
  YamlText(std::string_view bytes, const std::shared_ptr<const config::Source>& source);

  // UTF-8 with LF line ends.
  std::string for_parser() const;

  // Throws base::InputError if the scalar that starts at this column shows a mistake that the parser lets through.
  void check_scalar(const config::Node& scalar, size_t column, bool is_key) const;

  // Throws base::InputError with the likeliest cause of the parser's complaint.
  [[noreturn]] void explain_error(config::Node place, std::string_view complaint) const;

 private:
  std::string_view line(int number) const;
  bool quote_swallows_a_key(int number, size_t column) const;

  std::vector<std::string> lines_;
};

}  // namespace convoy::launcher
