#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/file_bytes.hpp"

namespace convoy::data {

using Cells = std::vector<std::string>;

struct CsvRow {
  int64_t line = 0;
  Cells cells;  // unquoted and trimmed; empty ones at the end are dropped
  bool unclosed_quote = false;

  // Empty beyond the last.
  const std::string& cell(size_t column) const;
  size_t filled() const;
};

// A UTF-8 file's rows, with any delimiter and any line ending. Rows without a value are passed over. With a space as
// the delimiter, a run of spaces counts as one, an image's path may hold spaces, and '#' starts a line of comment.
class CsvRows {
 public:
  CsvRows(const FileBytes& file, char delimiter);
  ~CsvRows();

  // False at the end. It reuses `row`'s memory.
  bool next(CsvRow& row);

 private:
  class Parser;
  std::string_view take_line();

  std::unique_ptr<Parser> parser_;
  std::string_view rest_;
  char delimiter_;
  int64_t line_ = 1;
};

// Takes a decimal comma too. No pixel reaches a thousand, so a comma cannot be grouping digits.
std::optional<double> parse_cell(const std::string& cell);

[[noreturn]] void reject_line(const FileBytes& file, int64_t line, std::string_view cause);

}  // namespace convoy::data
