#include "core/data/sources/text.hpp"

#include <charconv>
#include <cmath>
#include <cstdint>

#include "core/base/encoding.hpp"

namespace convoy::data {

std::string_view trim(std::string_view text) {
  constexpr std::string_view no_break_space = "\xc2\xa0";
  const auto is_blank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  for (size_t before = 0; !text.empty() && text.size() != before;) {
    before = text.size();
    if (is_blank(text.front())) text.remove_prefix(1);
    if (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    if (text.starts_with(no_break_space)) text.remove_prefix(no_break_space.size());
    if (text.ends_with(no_break_space)) text.remove_suffix(no_break_space.size());
  }
  return text;
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const char* const end = text.data() + text.size();
  // Pixels are mostly small integers, which parse several times faster as such.
  if (int whole = 0; !text.empty()) {
    if (const auto result = std::from_chars(text.data(), end, whole); result.ptr == end && result.ec == std::errc{}) {
      return whole;
    }
  }
  double number = 0;
  const auto result = std::from_chars(text.data(), end, number);
  if (result.ptr != end || result.ec != std::errc{} || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::string excerpt(std::string_view text) {
  constexpr size_t longest = 60;
  std::string piece(text.substr(0, longest));
  const bool readable = base::is_utf8(piece);
  for (char& c : piece) {
    const auto byte = static_cast<uint8_t>(c);
    if (byte < ' ' || byte == 0x7f || (byte > 0x7f && !readable)) c = '?';
  }
  return text.size() > longest ? piece + "..." : piece;
}

}  // namespace convoy::data
