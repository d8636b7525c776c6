#pragma once

#include "core/data/sources/csv/csv.hpp"
#include "core/data/sources/csv/image_finder.hpp"
#include "core/data/sources/csv/rows.hpp"

namespace convoy::data {

// What a table's first rows show.
struct CsvHead {
  char delimiter = ',';
  Cells header;                       // may be empty
  int64_t first_line = 1;             // of data, whether sound or broken
  std::vector<CsvRow> rows;           // some rows of data; the first is sound
  bool pixel_columns = true;          // else an image takes one cell: its name, or all its pixels
  std::vector<size_t> image_columns;  // those of the first row that could be that cell

  const std::string& heading(size_t column) const;  // empty if it has none
};

// Finds the delimiter, the header and where the data starts. Throws base::InputError if no row looks like data.
CsvHead find_csv_head(const FileBytes& file, const CsvOptions& options, ImageFinder& images);

}  // namespace convoy::data
