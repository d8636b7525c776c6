#pragma once

// Bytes to UTF-8 text, through iconv.

#include <string>
#include <string_view>

namespace convoy::base {

// `encoding` is iconv's name for one whose units take `unit_bytes`. What it cannot mean becomes U+FFFD.
std::string decode_text(std::string_view bytes, const char* encoding, size_t unit_bytes = 1);

bool is_ascii(std::string_view bytes);
bool is_utf8(std::string_view bytes);

// Text marked as UTF-16 is converted to UTF-8. Any other keeps its bytes.
std::string without_byte_order_mark(std::string_view bytes);

// By the byte-order mark, else as UTF-8, else as Windows-1252.
std::string to_utf8(std::string_view bytes);

}  // namespace convoy::base
