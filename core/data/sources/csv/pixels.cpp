#include "core/data/sources/csv/pixels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/error.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {

Cells split_pixel_cell(std::string_view cell) {
  const auto separates = [](char c) {
    return c == ' ' || c == ',' || c == ';' || c == '[' || c == ']' || c == '\t' || c == '\n';
  };
  Cells values;
  for (auto at = cell.begin(); (at = std::find_if_not(at, cell.end(), separates)) != cell.end();) {
    at += values.emplace_back(at, std::find_if(at, cell.end(), separates)).size();
  }
  return values;
}

bool is_pixel_cell(const std::string& cell) {
  constexpr size_t fewest = 4;  // fewer numbers may be a name
  const Cells values = split_pixel_cell(cell);
  return values.size() >= fewest &&
         std::ranges::all_of(values, [](const auto& value) { return parse_number(value).has_value(); });
}

void PixelTable::add(const std::string& value, const FileBytes& file, int64_t line, size_t column) {
  const auto place = [&] {
    return fmt::format("{}:{}: '{}' in column {}", file.name, line, excerpt(value), column + 1);
  };
  const auto number = parse_cell(value);
  if (!number || std::abs(*number) > std::numeric_limits<float>::max()) {
    throw base::InputError(place() + " is not a pixel's value");
  }
  const auto pixel = values_.emplace_back(static_cast<float>(*number));
  if (first_fraction_.empty() && pixel != std::floor(pixel)) first_fraction_ = place();
  if (first_beyond_byte_.empty() && (pixel < 0 || pixel > 255)) first_beyond_byte_ = place();
  has_decimal_marks_ = has_decimal_marks_ || std::ranges::any_of(value, [](char c) { return c == '.' || c == ','; });
  highest_ = std::max(highest_, pixel);
}

Array PixelTable::to_array(const std::string& name, int64_t pixel_count, const base::Log& log) const {
  const std::vector<int64_t> sizes{std::ssize(values_) / pixel_count, pixel_count};
  // Spreadsheets and numpy.savetxt write 255 as 255.0, but a file of 0.0 and 1.0 means what it says.
  if (!first_fraction_.empty() || (has_decimal_marks_ && highest_ <= 1)) {
    if (highest_ > 100)
      log.warning(first_fraction_ + " is a fraction, so all pixels are floats and are not divided by 255");
    std::string bytes(reinterpret_cast<const char*>(values_.data()), values_.size() * sizeof(float));
    return dense_array(owning_bytes(name, std::move(bytes)), float_elements, sizes);
  }
  if (!first_beyond_byte_.empty()) {
    throw base::InputError(first_beyond_byte_ + " is out of range; whole-number pixels run from 0 to 255");
  }
  std::string bytes(values_.size(), '\0');
  std::transform(values_.begin(), values_.end(), bytes.begin(),
                 [](float value) { return static_cast<uint8_t>(value); });
  return dense_array(owning_bytes(name, std::move(bytes)), byte_elements, sizes);
}

}  // namespace convoy::data
