#include "core/data/sources/csv/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/sources/paths.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

using Cells = std::vector<std::string>;

// Likeliest first.
constexpr std::string_view label_headings[] = {"label",   "labels",   "class",  "classname", "classid",
                                               "classes", "category", "target", "y",         "digit"};
constexpr std::string_view path_headings[] = {"path",     "filepath", "imagepath", "imgpath", "file",
                                              "filename", "image",    "imagename", "img",     "fname"};
constexpr std::string_view bookkeeping_headings[] = {"id", "index", "unnamed", "imageid", "row"};

// "Class Name", "class_name" and "# className" are one heading, as are "pixel1" and "pixel2".
std::string plain_heading(const std::string& cell) {
  std::string word = base::lower_case(cell);
  std::erase_if(word, [](char c) { return c < 'a' || c > 'z'; });
  return word;
}

std::optional<size_t> find_heading(const Cells& cells, std::span<const std::string_view> headings) {
  Cells words;
  for (const std::string& cell : cells) words.push_back(plain_heading(cell));
  for (const std::string_view heading : headings) {
    const auto found = std::find(words.begin(), words.end(), heading);
    if (found != words.end()) return found - words.begin();
  }
  return std::nullopt;
}

bool is_bookkeeping(const std::string& heading) {
  return heading.empty() || find_heading({heading}, bookkeeping_headings);
}

size_t count_filled(const Cells& cells) { return cells.size() - std::count(cells.begin(), cells.end(), ""); }

bool holds_path(const Cells& cells) {
  return count_filled(cells) >= 2 && std::any_of(cells.begin(), cells.end(), has_image_extension);
}

// pandas heads unnamed columns 0, 1, 2 and so on. They are not pixels if they pass 255, stand beside "label", or
// count from 0 for longer than a row of data would by chance.
bool is_numbered_header(const Cells& cells) {
  constexpr size_t longest_by_chance = 8;
  std::vector<double> numbers;
  for (const std::string& cell : cells) {
    const auto number = parse_number(cell);
    if (number && !numbers.empty() && *number != numbers.back() + 1) return false;
    if (number) numbers.push_back(*number);
  }
  return numbers.size() > 256 || (numbers.size() > longest_by_chance && numbers.front() == 0) ||
         find_heading(cells, std::span(label_headings).first(3));
}

// A row that is too short to show the table's form, but is surely no title.
bool is_broken_data(const CsvRow& row) {
  const Cells& cells = row.cells;
  const auto is_number = [](const std::string& cell) { return parse_number(cell).has_value(); };
  if (cells.size() >= 2 && std::all_of(cells.begin(), cells.end(), is_number)) return !is_numbered_header(cells);
  return std::any_of(cells.begin(), cells.end(), has_image_extension);
}

bool holds_pixels(const Cells& cells) {
  const size_t numbers =
      std::count_if(cells.begin(), cells.end(), [](const auto& cell) { return parse_cell(cell).has_value(); });
  return cells.size() >= 2 && numbers * 2 >= cells.size() && !is_numbered_header(cells);
}

// The first rows under one delimiter, and how much they look like data.
struct Trial {
  char delimiter = ',';
  std::vector<CsvRow> rows;
  size_t path_rows = 0, full_pixel_rows = 0, cells_in_pixel_rows = 0;

  auto rank() const { return std::tuple(full_pixel_rows, path_rows, cells_in_pixel_rows); }
};

Trial best_trial(std::string_view text, int64_t pixel_count) {
  constexpr size_t rows_tried = 50;
  std::optional<Trial> best;
  // Commas are common inside names and numbers, so they lose ties.
  for (const char delimiter : {'\t', ';', '|', ','}) {
    Trial trial{delimiter};
    CsvRows rows(text, delimiter);
    for (CsvRow row; trial.rows.size() < rows_tried && rows.next(row);) {
      const bool path = holds_path(row.cells), pixels = !path && holds_pixels(row.cells);
      trial.path_rows += path;
      trial.full_pixel_rows += pixels && std::ssize(row.cells) > pixel_count;
      trial.cells_in_pixel_rows += pixels ? row.cells.size() : 0;
      trial.rows.push_back(row);
    }
    if (!best || trial.rank() > best->rank()) best = std::move(trial);
  }
  return *best;
}

// A row that names the label column is the header even if bad rows follow it, so that those are reported.
const CsvRow* find_header(std::span<const CsvRow> above, const CsvRow& first_data) {
  const CsvRow* header = nullptr;
  for (const CsvRow& row : above) {
    if (count_filled(row.cells) >= 2 && find_heading(row.cells, label_headings)) header = &row;
  }
  if (header != nullptr || above.empty()) return header;
  const Cells& last = above.back().cells;
  return last.size() >= first_data.cells.size() && count_filled(last) >= 2 ? &above.back() : nullptr;
}

void find_list_columns(const FileBytes& file, const CsvRow& first, CsvLayout& layout) {
  const Cells& cells = first.cells;
  layout.path_column = find_heading(layout.header, path_headings);
  if (!layout.path_column || *layout.path_column >= cells.size() || !has_image_extension(cells[*layout.path_column])) {
    layout.path_column = std::find_if(cells.begin(), cells.end(), has_image_extension) - cells.begin();
  }
  if (const auto named = find_heading(layout.header, label_headings); named && named != layout.path_column) {
    layout.label_column = *named;
    return;
  }
  std::vector<size_t> others;
  for (size_t column = 0; column < cells.size(); ++column) {
    const bool row_number = column == 0 && !layout.header.empty() && layout.header[0].empty();
    if (column != layout.path_column && !cells[column].empty() && !row_number) others.push_back(column);
  }
  if (others.size() != 1) {
    reject_line(file, first.line,
                fmt::format("{} columns could hold the label; head the right one 'label'", others.size()));
  }
  layout.label_column = others[0];
}

// The columns headed as pixel0, pixel1 and so on, in the order of those numbers. Empty unless they make a whole image.
std::vector<size_t> numbered_columns(const Cells& header, int64_t pixel_count) {
  std::map<std::string, std::map<double, size_t>> series;
  for (size_t column = 0; column < header.size(); ++column) {
    const std::string heading = base::lower_case(header[column]);
    const size_t digits = heading.find_last_not_of("0123456789") + 1;
    if (const auto number = parse_number(heading.substr(digits))) series[heading.substr(0, digits)][*number] = column;
  }
  std::vector<size_t> columns;
  for (const auto& [stem, members] : series) {
    if (std::ssize(members) != pixel_count) continue;
    if (!columns.empty()) return {};
    for (const auto& member : members) columns.push_back(member.second);
  }
  return columns;
}

void find_pixel_columns(const FileBytes& file, const CsvRow& first, int64_t pixel_count, CsvLayout& layout) {
  const Cells& header = layout.header;
  const auto named = find_heading(header, label_headings);
  std::vector<size_t> numbered = numbered_columns(header, pixel_count);
  if (named) std::erase(numbered, *named);
  std::vector<size_t>& columns = layout.pixel_columns;
  for (size_t column = 0; column < layout.columns; ++column) {
    const std::string heading = column < header.size() ? header[column] : "";
    const bool margin =
        columns.empty() && heading.empty() && column < first.cells.size() && first.cells[column].empty();
    const bool bookkeeping = std::ssize(header) > pixel_count + 1 && is_bookkeeping(heading);
    if (column != named && !margin && !bookkeeping) columns.push_back(column);
  }
  if (named && !numbered.empty()) columns = numbered;
  if (std::ssize(columns) != pixel_count + (named ? 0 : 1)) {
    reject_line(file, first.line,
                fmt::format("the table has {} columns where a label and the {} pixels of data.shape make {}",
                            columns.size() + (named ? 1 : 0), pixel_count, pixel_count + 1));
  }
  // With no heading to go by, the label is first, unless the last column is the one that is headed unlike the rest.
  const auto word = [&](size_t place) {
    return columns[place] < header.size() ? plain_heading(header[columns[place]]) : "";
  };
  const bool last = !named && columns.size() > 2 && word(0) == word(1) && word(columns.size() - 1) != word(1);
  layout.label_column = named.value_or(last ? columns.back() : columns.front());
  std::erase(columns, layout.label_column);
  if (std::is_permutation(columns.begin(), columns.end(), numbered.begin(), numbered.end())) columns = numbered;
}

}  // namespace

CsvLayout find_csv_layout(const FileBytes& file, int64_t pixel_count, const base::Log& log) {
  const Trial trial = best_trial(file.bytes, pixel_count);
  const bool lists_files = trial.path_rows > trial.full_pixel_rows;
  const auto is_data = [&](const CsvRow& row) {
    if (lists_files) return holds_path(row.cells);
    // A title such as "exported, 2024" has a number too, but is far narrower than a row of pixels.
    return holds_pixels(row.cells) && (trial.full_pixel_rows == 0 || 2 * std::ssize(row.cells) > pixel_count + 1);
  };
  const auto first = std::find_if(trial.rows.begin(), trial.rows.end(), is_data);
  if (first == trial.rows.end()) {
    file.reject("no row near its top holds a label with either pixels or an image's path, such as cats/1.jpg");
  }
  const auto top = std::find_if(trial.rows.begin(), first, is_broken_data);
  CsvLayout layout{.delimiter = trial.delimiter, .first_line = top->line, .columns = first->cells.size()};
  if (const CsvRow* header = find_header({trial.rows.begin(), top}, *first)) {
    layout.header = header->cells;
    layout.first_line = header->line + 1;
    layout.columns = header->cells.size();
    if (!find_heading(header->cells, label_headings) && !find_heading(header->cells, path_headings)) {
      log.notice(fmt::format("{}:{}: this row is taken as the header", file.name, header->line));
    }
  }
  if (lists_files) {
    find_list_columns(file, *first, layout);
  } else {
    find_pixel_columns(file, *first, pixel_count, layout);
  }
  return layout;
}

std::optional<double> parse_cell(const std::string& cell) {
  const size_t comma = cell.find(',');
  return comma == cell.npos ? parse_number(cell) : parse_number(std::string(cell).replace(comma, 1, "."));
}

void reject_line(const FileBytes& file, int64_t line, std::string_view cause) {
  throw base::InputError(fmt::format("{}:{}: {}", file.name, line, cause));
}

}  // namespace convoy::data
