#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace convoy::base {

enum class DType { f32, bf16, f64, u8, i32, f16 };

constexpr size_t size_of(DType type) {
  constexpr size_t sizes[] = {4, 2, 8, 1, 4, 2};
  return sizes[static_cast<int>(type)];
}

constexpr const char* name_of(DType type) {
  constexpr const char* names[] = {"f32", "bf16", "f64", "u8", "i32", "f16"};
  return names[static_cast<int>(type)];
}

constexpr bool has_16_bits(DType type) { return size_of(type) == 2; }

constexpr int64_t ceil_div(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return ceil_div(value, multiple) * multiple; }

constexpr float from_bf16(uint16_t value) { return std::bit_cast<float>(uint32_t{value} << 16); }

// Rounds to nearest, ties to even. A NaN stays a NaN.
constexpr uint16_t to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if ((bits & 0x7fffffffU) > 0x7f800000U) return 0x7fc0;
  return static_cast<uint16_t>((bits + 0x7fffU + (bits >> 16 & 1U)) >> 16);
}

float from_f16(uint16_t bits);
// Rounds to nearest, ties to even. What is too large becomes infinite.
uint16_t to_f16(float value);

// One sample's size. Feature vectors have a height and width of 1.
struct ImageShape {
  int channels = 0;
  int height = 1;
  int width = 1;

  int64_t count() const { return int64_t{channels} * height * width; }
  bool operator==(const ImageShape&) const = default;
};

}  // namespace convoy::base
