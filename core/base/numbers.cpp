#include "core/base/numbers.hpp"

#include <algorithm>
#include <cmath>

namespace convoy::base {

float from_f16(uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  float size = exponent == 0 ? std::ldexp(static_cast<float>(fraction), -24)
                             : std::ldexp(static_cast<float>(fraction + 1024), exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -size : size;
}

uint16_t to_f16(float value) {
  if (std::isnan(value)) return 0x7e00;
  const float size = std::min(std::abs(value), 65536.0F);
  const int exponent = std::ilogb(std::max(size, 0x1p-14F));
  // The units include the leading bit, which carries into the exponent's field.
  const auto units = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  return static_cast<uint16_t>((std::signbit(value) ? 0x8000 : 0) | (((exponent + 14) << 10) + units));
}

}  // namespace convoy::base
