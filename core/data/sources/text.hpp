#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace convoy::data {

// Without the blanks at either end, no-break spaces included.
std::string_view trim(std::string_view text);

// A finite decimal number that fills the whole text. The locale has no say.
std::optional<double> parse_number(std::string_view text);

// A short, printable piece of a file for a message.
std::string excerpt(std::string_view text);

}  // namespace convoy::data
