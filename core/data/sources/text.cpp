#include "core/data/sources/text.hpp"

#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>

namespace convoy::data {
namespace {

constexpr char32_t replacement_character = 0xfffd;

bool is_code_point(char32_t code) { return code <= 0x10ffff && (code < 0xd800 || code > 0xdfff); }

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) -> char32_t {
    return static_cast<uint8_t>(bytes[at + !big_endian]) << 8 | static_cast<uint8_t>(bytes[at + big_endian]);
  };
  std::string text;
  for (size_t at = 0; at + 2 <= bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (code >> 10 == 0xd800 >> 10 && at + 4 <= bytes.size() && unit(at + 2) >> 10 == 0xdc00 >> 10) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(text, code);
  }
  return text;
}

std::string from_windows_1252(std::string_view bytes) {
  // Only 0x80 to 0x9f differ from Unicode.
  constexpr std::u16string_view specials = u"€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ";
  static_assert(specials.size() == 32);
  std::string text;
  for (const unsigned char byte : bytes) append_utf8(text, byte >> 5 == 0x80 >> 5 ? specials[byte - 0x80] : byte);
  return text;
}

}  // namespace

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

bool is_utf8(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<uint8_t>(text[at++]);
    if (lead < 0x80) continue;
    const int length = std::countl_one(lead);
    if (length < 2 || length > 4 || at + length - 1 > text.size()) return false;
    char32_t code = lead & 0x7f >> length;
    for (int part = 1; part < length; ++part) {
      const auto next = static_cast<uint8_t>(text[at++]);
      if (next >> 6 != 2) return false;
      code = code << 6 | (next & 0x3f);
    }
    constexpr char32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (code < least[length] || !is_code_point(code)) return false;
  }
  return true;
}

void append_utf8(std::string& text, char32_t code) {
  if (!is_code_point(code)) code = replacement_character;
  const int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  constexpr uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(leads[following] | code >> 6 * following);
  for (int part = following - 1; part >= 0; --part) text += static_cast<char>(0x80 | (code >> 6 * part & 0x3f));
}

std::string without_byte_order_mark(std::string_view text) {
  if (text.starts_with("\xff\xfe")) return from_utf16(text.substr(2), false);
  if (text.starts_with("\xfe\xff")) return from_utf16(text.substr(2), true);
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  return std::string(text);
}

std::string to_utf8(std::string_view text) {
  std::string unmarked = without_byte_order_mark(text);
  if (is_utf8(unmarked)) return unmarked;
  return from_windows_1252(unmarked);
}

std::string excerpt(std::string_view text) {
  constexpr size_t longest = 60;
  std::string piece(text.substr(0, longest));
  const bool readable = is_utf8(piece);
  for (char& c : piece) {
    const auto byte = static_cast<uint8_t>(c);
    if (byte < ' ' || byte == 0x7f || (byte > 0x7f && !readable)) c = '?';
  }
  return text.size() > longest ? piece + "..." : piece;
}

}  // namespace convoy::data
