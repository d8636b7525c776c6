#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace convoy::data {

struct CsvRow {
  int64_t line = 0;
  std::vector<std::string> cells;  // unquoted and trimmed; empty ones at the end are dropped
  bool unclosed_quote = false;
};

// RFC 4180 with any delimiter and any line ending. Rows without a value are passed over.
class CsvRows {
 public:
  CsvRows(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  // False at the end. It reuses `row`'s memory.
  bool next(CsvRow& row);

 private:
  void read_cell(CsvRow& row);
  void read_quoted(CsvRow& row);

  std::string_view rest_;
  char delimiter_;
  int64_t line_ = 1;
};

}  // namespace convoy::data
