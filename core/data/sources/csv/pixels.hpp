#pragma once

#include "core/base/log.hpp"
#include "core/data/sources/arrays/array.hpp"
#include "core/data/sources/csv/rows.hpp"

namespace convoy::data {

// The values of a cell such as "70 80 82" or "[70, 80, 82]".
Cells split_pixel_cell(std::string_view cell);
bool is_pixel_cell(const std::string& cell);

// Gathers pixels as floats, and decides on their scale once all have been seen.
class PixelTable {
 public:
  // Throws base::InputError unless it is a number.
  void add(const std::string& value, const FileBytes& file, int64_t line, size_t column);

  Array to_array(const std::string& name, int64_t pixel_count, const base::Log& log) const;

 private:
  std::vector<float> values_;
  std::string first_fraction_, first_beyond_byte_;
  bool has_decimal_marks_ = false;
  float highest_ = 0;
};

}  // namespace convoy::data
