#pragma once

// Numbers and truth values as people type them, whatever the locale.

#include <cstdint>
#include <optional>
#include <string_view>

namespace convoy::config {

// Decimal even after a leading zero. Also 0x1f, 0o17, 10_000, and a real that is whole, such as 1e4.
std::optional<int64_t> parse_integer(std::string_view text);

// Finite values only.
std::optional<double> parse_real(std::string_view text);

// true, yes, on and their opposites, in any letter case.
std::optional<bool> parse_boolean(std::string_view text);

}  // namespace convoy::config
