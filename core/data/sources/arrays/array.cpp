#include "core/data/sources/arrays/array.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/base/text.hpp"
#include "core/data/sources/image_set.hpp"

namespace convoy::data {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Half {
  uint16_t bits;

  explicit operator double() const {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
    if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 ? -size : size;
  }
};

template <typename Number, bool big_endian>
double load_number(const char* element) {
  std::array<char, sizeof(Number)> bytes;
  std::memcpy(bytes.data(), element, bytes.size());
  if (big_endian) std::reverse(bytes.begin(), bytes.end());
  return static_cast<double>(std::bit_cast<Number>(bytes));
}

template <typename... Numbers>
NumberLoader loader_among(ElementType type) {
  NumberLoader loader = nullptr;
  const auto consider = [&]<typename Number>(Number) {
    if (type.size == sizeof(Number)) loader = type.big_endian ? load_number<Number, true> : load_number<Number, false>;
  };
  (consider(Numbers{}), ...);
  return loader;
}

}  // namespace

const char* Array::read_sample(int64_t index, std::string& copy) const {
  const std::string_view sample = file.bytes.substr(index * strides[0], strides[0]);
  if (!file.checked_copy) return sample.data();
  copy = file.checked_copy(sample);
  return copy.data();
}

Array dense_array(FileBytes file, ElementType type, std::vector<int64_t> sizes, bool fortran_order) {
  if (sizes.empty() || *std::min_element(sizes.begin(), sizes.end()) < 1) {
    file.reject(fmt::format("an array of shape {} holds no samples", base::format_shape(sizes)));
  }
  std::vector<int64_t> strides(sizes.size());
  int64_t bytes = type.size;
  for (size_t step = 0; step < sizes.size(); ++step) {
    const size_t axis = fortran_order ? step : sizes.size() - 1 - step;
    strides[axis] = bytes;
    if (sizes[axis] > std::ssize(file.bytes) / bytes) {
      file.reject(fmt::format("is truncated: its {} bytes of data are too few for the shape {} in its header",
                              file.bytes.size(), base::format_shape(sizes)));
    }
    bytes *= sizes[axis];
  }
  if (bytes != std::ssize(file.bytes)) {
    file.reject(
        fmt::format("has {} bytes of data where the shape {} in its header takes {}; write it again as one array",
                    file.bytes.size(), base::format_shape(sizes), bytes));
  }
  // In Fortran order each sample is spread over the whole file, so it cannot be read alone.
  if (fortran_order && file.checked_copy) file = owning_bytes(file.name, file.checked_copy(file.bytes));
  return {std::move(file), type, std::move(sizes), std::move(strides)};
}

NumberLoader number_loader(ElementType type) {
  switch (type.kind) {
    case ElementKind::boolean:
      return type.size == 1 ? +[](const char* element) { return *element != 0 ? 1.0 : 0.0; } : nullptr;
    case ElementKind::unsigned_integer:
      return loader_among<uint8_t, uint16_t, uint32_t, uint64_t>(type);
    case ElementKind::signed_integer:
      return loader_among<int8_t, int16_t, int32_t, int64_t>(type);
    case ElementKind::floating:
      return loader_among<Half, float, double>(type);
    default:
      return nullptr;
  }
}

}  // namespace convoy::data
