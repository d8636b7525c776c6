#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/numbers.hpp"

namespace convoy::base {

// ASCII only, so that the locale has no say.
std::string lower_case(std::string_view text);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

// "did you mean 'x'?" with the nearest choices, when any is close to `word`; else "the choices are a, b, c".
std::string suggest(std::string_view word, const std::vector<std::string>& choices);

// As in "1,234,567".
std::string format_count(int64_t count);

// As in "11.4 GiB".
std::string format_bytes(uint64_t bytes);

// As in "[3, 32, 32]". Datasets' fingerprints hash this text, so it never changes.
std::string format_shape(const std::vector<int64_t>& sizes);
std::string format_shape(ImageShape shape);

// For cache keys and checksums; it is stored in files, so it never changes. It does not resist forgery.
uint64_t hash_bytes(std::string_view bytes, uint64_t seed = 0);

}  // namespace convoy::base
