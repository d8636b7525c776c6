#include "core/base/encoding.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <memory>

#include "core/base/error.hpp"

namespace convoy::base {
namespace {

// `replacement` stands for each unit of `unit_bytes` that has no meaning.
std::string convert(std::string_view bytes, const char* from, const char* to, size_t unit_bytes,
                    std::string_view replacement) {
  const iconv_t opened = iconv_open(to, from);
  if (reinterpret_cast<intptr_t>(opened) == -1)
    throw RunError(fmt::format("iconv cannot convert {} to {} here", from, to));
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text;
  char* in = const_cast<char*>(bytes.data());  // iconv only reads it
  for (size_t unread = bytes.size(); unread >= unit_bytes;) {
    char block[4096];
    char* out = block;
    size_t room = sizeof block;
    const bool invalid = iconv(converter.get(), &in, &unread, &out, &room) == SIZE_MAX && errno != E2BIG;
    text.append(block, out);
    if (invalid && unread >= unit_bytes) {
      text += replacement;
      in += unit_bytes;
      unread -= unit_bytes;
    }
  }
  return text;
}

}  // namespace

std::string decode_text(std::string_view bytes, const char* encoding, size_t unit_bytes) {
  return convert(bytes, encoding, "UTF-8", unit_bytes, "\ufffd");
}

bool is_ascii(std::string_view bytes) {
  return std::all_of(bytes.begin(), bytes.end(), [](unsigned char byte) { return byte < 0x80; });
}

// Only UTF-8 survives the way through UTF-16 and back.
bool is_utf8(std::string_view bytes) {
  return is_ascii(bytes) || decode_text(convert(bytes, "UTF-8", "UTF-16LE", 1, ""), "UTF-16LE", 2) == bytes;
}

std::string without_byte_order_mark(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return decode_text(bytes.substr(2), "UTF-16LE", 2);
  if (bytes.starts_with("\xfe\xff")) return decode_text(bytes.substr(2), "UTF-16BE", 2);
  return std::string(bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0));
}

std::string to_utf8(std::string_view bytes) {
  std::string text = without_byte_order_mark(bytes);
  if (is_utf8(text)) return text;
  return decode_text(text, "WINDOWS-1252");
}

}  // namespace convoy::base
