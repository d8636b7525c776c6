#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace convoy::data {

// Without the blanks at either end, no-break spaces included.
std::string_view trim(std::string_view text);

// A finite decimal number that fills the whole text. The locale has no say.
std::optional<double> parse_number(std::string_view text);

bool is_utf8(std::string_view text);
void append_utf8(std::string& text, char32_t code);

// Text marked as UTF-16 is converted to UTF-8. Any other keeps its bytes.
std::string without_byte_order_mark(std::string_view text);

// The same, but what is not UTF-8 is then taken as Windows-1252.
std::string to_utf8(std::string_view text);

// A short, printable piece of a file for a message.
std::string excerpt(std::string_view text);

}  // namespace convoy::data
