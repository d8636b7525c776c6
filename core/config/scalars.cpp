#include "core/config/scalars.hpp"

#include <charconv>
#include <cmath>
#include <string>

#include "core/base/text.hpp"

namespace convoy::config {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Drops a leading plus and each underscore between digits, which from_chars refuses.
std::string bare_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::string bare;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool between_digits = i > 0 && i + 1 < text.size() && is_digit(text[i - 1]) && is_digit(text[i + 1]);
    if (text[i] != '_' || !between_digits) bare += text[i];
  }
  return bare;
}

template <class Number, class... Base>
std::optional<Number> parse_whole_text(std::string_view text, Base... base) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::optional<int64_t> parse_integer(std::string_view text) {
  const std::string bare = bare_number(text);
  if (bare.starts_with("0x")) return parse_whole_text<int64_t>(bare.substr(2), 16);
  if (bare.starts_with("0o")) return parse_whole_text<int64_t>(bare.substr(2), 8);
  if (const auto value = parse_whole_text<int64_t>(bare, 10)) return value;
  const auto real = parse_real(text);
  if (real && *real == std::trunc(*real) && std::abs(*real) < 0x1p53) return static_cast<int64_t>(*real);
  return std::nullopt;
}

std::optional<double> parse_real(std::string_view text) {
  const auto value = parse_whole_text<double>(bare_number(text));
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = base::lower_case(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

}  // namespace convoy::config
