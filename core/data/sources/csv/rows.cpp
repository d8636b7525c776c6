#include "core/data/sources/csv/rows.hpp"

#include <algorithm>

#include "core/data/sources/text.hpp"

namespace convoy::data {

bool CsvRows::next(CsvRow& row) {
  row.cells.clear();
  row.unclosed_quote = false;
  while (!rest_.empty() && row.cells.empty() && !row.unclosed_quote) {
    row.line = line_;
    for (read_cell(row); rest_.starts_with(delimiter_); read_cell(row)) rest_.remove_prefix(1);
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : !rest_.empty());
    ++line_;
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  }
  return !row.cells.empty() || row.unclosed_quote;
}

void CsvRows::read_cell(CsvRow& row) {
  std::string& cell = row.cells.emplace_back();
  while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  if (rest_.starts_with('"')) read_quoted(row);
  size_t end = 0;
  while (end < rest_.size() && rest_[end] != delimiter_ && rest_[end] != '\n' && rest_[end] != '\r') ++end;
  cell += rest_.substr(0, end);
  rest_.remove_prefix(end);
  if (const std::string_view kept = trim(cell); kept.size() != cell.size()) cell = std::string(kept);
}

void CsvRows::read_quoted(CsvRow& row) {
  std::string& cell = row.cells.back();
  for (bool doubled = false; rest_.starts_with('"'); doubled = true) {
    if (doubled) cell += '"';
    const size_t close = rest_.find('"', 1);
    row.unclosed_quote = close == rest_.npos;
    cell += rest_.substr(1, close - 1);
    rest_.remove_prefix(row.unclosed_quote ? rest_.size() : close + 1);
  }
  line_ += std::count(cell.begin(), cell.end(), '\n');
}

}  // namespace convoy::data
