#include "core/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/base/random.hpp"

namespace convoy::base {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

std::string suggest(std::string_view word, const std::vector<std::string>& choices) {
  constexpr size_t most_suggested = 3;
  const std::string lower = lower_case(word);
  std::vector<std::string> nearest;
  size_t least = std::max<size_t>(2, word.size() / 3);
  for (const std::string& choice : choices) {
    const size_t distance = edit_distance(lower, lower_case(choice));
    if (distance > least) continue;
    if (distance < least) nearest.clear();
    least = distance;
    nearest.push_back(choice);
  }
  if (nearest.empty()) return "the choices are " + join(choices, ", ");
  nearest.resize(std::min(nearest.size(), most_suggested));
  return fmt::format("did you mean '{}'?", join(nearest, "' or '"));
}

std::string format_count(int64_t count) {
  std::string text = std::to_string(count);
  const size_t first_digit = count < 0 ? 1 : 0;
  for (size_t end = text.size(); end > first_digit + 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string format_bytes(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr const char* units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, units[unit]);
}

std::string format_shape(const std::vector<int64_t>& sizes) {
  std::vector<std::string> parts;
  for (const int64_t size : sizes) parts.push_back(std::to_string(size));
  return "[" + join(parts, ", ") + "]";
}

std::string format_shape(ImageShape shape) {
  return format_shape(std::vector<int64_t>{shape.channels, shape.height, shape.width});
}

uint64_t hash_bytes(std::string_view bytes, uint64_t seed) {
  uint64_t hash = extend_key(seed, bytes.size());
  uint64_t word = 0;
  for (; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    hash = extend_key(hash, word);
  }
  for (const char byte : bytes) hash = extend_key(hash, static_cast<unsigned char>(byte));
  return hash;
}

}  // namespace convoy::base
