#include "core/data/sources/csv/rows.hpp"

#include <fmt/core.h>

#ifdef CONVOY_HAS_CSV
#include <csv.h>
#endif

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/sources/labels/spelling.hpp"
#include "core/data/sources/paths.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

// "my cat.jpg 3" is a path and a label, as Caffe reads it, but "7 cat.jpg 3" begins with an id.
void regroup_words(Cells& cells) {
  const auto is_word = [](const std::string& cell) { return !cell.empty(); };
  const auto first = std::ranges::find_if(cells, is_word);
  if (first == cells.end()) return;
  const auto path_end = std::find_if(first, cells.end(), has_image_extension);
  const bool comment = first->starts_with('#') && path_end == cells.end() && marks_missing_value(*first) == Missing::no;
  if (comment) return cells.clear();
  const auto words = std::count_if(path_end, cells.end(), is_word);
  if (words == 2 && !parse_number(*first)) {
    cells = {base::join(Cells(first, path_end + 1), " "), cells.back()};
  }
  std::erase(cells, "");
}

}  // namespace

#ifdef CONVOY_HAS_CSV

class CsvRows::Parser {
 public:
  Parser(const FileBytes&, char delimiter) : delimiter_(delimiter) {
    csv_init(&csv_, CSV_STRICT | CSV_REPALL_NL);
    csv_set_delim(&csv_, delimiter);
    csv_set_space_func(&csv_, [](unsigned char c) -> int { return c == ' '; });
    csv_set_blk_size(&csv_, 1 << 16);
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() { csv_free(&csv_); }

  // Adds a line's cells. False if the line ends inside quotes, so that the row goes on.
  bool read_line(std::string_view line, Cells& cells) {
    cells_ = &cells;
    row_ended_ = false;
    for (size_t used = 0; (used = parse(line)) < line.size();) {
      // libcsv stops at a quote that RFC 4180 forbids, as in 5" disk. Spreadsheets keep the rest of the cell as typed.
      const size_t begin = line.substr(0, used).find_last_not_of(' ') + 1;
      const size_t end = std::min(line.find(delimiter_, used), line.size());
      parse({&delimiter_, 1});
      cells.back() += line.substr(begin, end - begin);
      line.remove_prefix(std::min(end + 1, line.size()));
    }
    parse("\n");
    return row_ended_;
  }

 private:
  size_t parse(std::string_view text) {
    const auto add_cell = [](void* cell, size_t size, void* self) {
      static_cast<Parser*>(self)->cells_->emplace_back(std::string_view(static_cast<const char*>(cell), size));
    };
    const auto end_row = [](int, void* self) { static_cast<Parser*>(self)->row_ended_ = true; };
    const size_t used = csv_parse(&csv_, text.data(), text.size(), add_cell, end_row, this);
    if (used < text.size() && csv_error(&csv_) != CSV_EPARSE) throw std::bad_alloc();
    return used;
  }

  csv_parser csv_{};
  char delimiter_;
  Cells* cells_ = nullptr;
  bool row_ended_ = false;
};

#else

class CsvRows::Parser {
 public:
  Parser(const FileBytes& file, char) { file.reject_without("libcsv"); }
  bool read_line(std::string_view, Cells&) { return true; }
};

#endif

const std::string& CsvRow::cell(size_t column) const {
  static const std::string empty;
  return column < cells.size() ? cells[column] : empty;
}

size_t CsvRow::filled() const { return cells.size() - std::count(cells.begin(), cells.end(), ""); }

CsvRows::CsvRows(const FileBytes& file, char delimiter)
    : parser_(std::make_unique<Parser>(file, delimiter)), rest_(file.bytes), delimiter_(delimiter) {}

CsvRows::~CsvRows() = default;

bool CsvRows::next(CsvRow& row) {
  row.cells.clear();
  row.unclosed_quote = false;
  while (!rest_.empty() && row.cells.empty()) {
    row.line = line_;
    do {
      row.unclosed_quote = !parser_->read_line(take_line(), row.cells);
    } while (row.unclosed_quote && !rest_.empty());
    for (std::string& cell : row.cells) {
      if (const std::string_view kept = trim(cell); kept.size() != cell.size()) cell = std::string(kept);
    }
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (delimiter_ == ' ') regroup_words(row.cells);
  }
  return !row.cells.empty() || row.unclosed_quote;
}

std::string_view CsvRows::take_line() {
  const std::string_view line(rest_.begin(),
                              std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; }));
  rest_.remove_prefix(line.size());
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : !rest_.empty());
  ++line_;
  return line;
}

std::optional<double> parse_cell(const std::string& cell) {
  const size_t comma = cell.find(',');
  return comma == cell.npos ? parse_number(cell) : parse_number(std::string(cell).replace(comma, 1, "."));
}

void reject_line(const FileBytes& file, int64_t line, std::string_view cause) {
  throw base::InputError(fmt::format("{}:{}: {}", file.name, line, cause));
}

}  // namespace convoy::data
