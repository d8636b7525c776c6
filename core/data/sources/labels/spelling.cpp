#include "core/data/sources/labels/spelling.hpp"

#ifdef CONVOY_HAS_UTF8PROC
#include <utf8proc.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/base/encoding.hpp"
#include "core/base/text.hpp"
#include "core/data/file_bytes.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

#ifdef CONVOY_HAS_UTF8PROC

const utf8proc_uint8_t* as_units(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

// Text that is not UTF-8 stays as it is.
std::string normalized(std::string_view text, int options) {
  utf8proc_uint8_t* result = nullptr;
  const auto size = utf8proc_map(as_units(text), std::ssize(text), &result,
                                 static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<void, void (*)(void*)> owner(result, std::free);
  return size < 0 ? std::string(text) : std::string(reinterpret_cast<const char*>(result), size);
}

// Unicode's white space, and the marks of no width that are pasted along with text.
bool is_unicode_space(utf8proc_int32_t code) {
  constexpr std::u16string_view others = u"\t\n\v\f\r\x85\u180e\u200b\u200e\u200f\u2060\ufeff";
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP ||
         (code <= 0xffff && others.find(static_cast<char16_t>(code)) != others.npos);
}

std::string composed_and_trimmed(std::string_view text) {
  size_t begin = text.size(), end = text.size();
  for (size_t at = 0; at < text.size();) {
    utf8proc_int32_t code = 0;
    const auto size = utf8proc_iterate(as_units(text) + at, std::ssize(text.substr(at)), &code);
    if (size < 0) return std::string(text);
    if (!is_unicode_space(code)) {
      begin = std::min(begin, at);
      end = at + size;
    }
    at += size;
  }
  return normalized(text.substr(begin, end - begin), 0);
}

std::string case_folded(std::string_view text) {
  return normalized(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
}

#else

std::string composed_and_trimmed(std::string_view text) {
  FileBytes{"the name '" + excerpt(text) + "'"}.reject_without("libutf8proc");
}
std::string case_folded(std::string_view text) { return composed_and_trimmed(text); }

#endif

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace

std::string canonical_name(std::string_view text) {
  return base::is_ascii(text) ? std::string(trim(text)) : composed_and_trimmed(text);
}

std::string rough_spelling(std::string_view text) {
  std::string rough = base::is_ascii(text) ? base::lower_case(text) : case_folded(text);
  std::erase_if(rough, [](unsigned char c) { return c < 0x80 && (c < '0' || c > '9') && (c < 'a' || c > 'z'); });
  const auto characters = std::ranges::count_if(rough, [](unsigned char c) { return c >> 6 != 2; });
  return characters > 1 ? rough : "";
}

Missing marks_missing_value(std::string_view text) {
  const std::string name = canonical_name(text), word = base::lower_case(name);
  // A spreadsheet's errors read #REF! and #NAME? in English, and are in capitals in every language.
  const bool cell_error = name.size() > 3 && name.starts_with('#') && (name.ends_with('!') || name.ends_with('?')) &&
                          std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
  if (cell_error || is_among(name, {"nan", "NaN", "NAN", "NaT", "\\N", "#Н/Д"}) ||
      is_among(word, {"#n/a", "#n/a n/a", "#na", "#nv", "#n/d", "#n/b", "<na>", "<null>", "-nan", "+nan", "np.nan",
                      "1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"})) {
    return Missing::surely;
  }
  const bool maybe =
      is_among(word, {"na", "n/a", "n.a.", "nan", "none", "null", "nil", "undefined", "(null)", "(blank)"});
  return maybe ? Missing::maybe : Missing::no;
}

}  // namespace convoy::data
