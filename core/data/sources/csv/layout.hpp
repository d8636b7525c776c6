#pragma once

#include <optional>

#include "core/base/log.hpp"
#include "core/data/file_bytes.hpp"
#include "core/data/sources/csv/rows.hpp"

namespace convoy::data {

// What a CSV file's first rows show.
struct CsvLayout {
  char delimiter = ',';
  int64_t first_line = 1;           // of data
  std::vector<std::string> header;  // may be empty
  size_t columns = 0;
  size_t label_column = 0;
  std::optional<size_t> path_column;  // a list of files has this...
  std::vector<size_t> pixel_columns;  // ...and rows of pixels have these
};

// `file` is UTF-8. Throws base::InputError where the form or a column's meaning would be a guess.
CsvLayout find_csv_layout(const FileBytes& file, int64_t pixel_count, const base::Log& log);

// Takes a decimal comma too. No pixel reaches a thousand, so a comma cannot be grouping digits.
std::optional<double> parse_cell(const std::string& cell);

[[noreturn]] void reject_line(const FileBytes& file, int64_t line, std::string_view cause);

}  // namespace convoy::data
