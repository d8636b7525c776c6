#include "core/data/sources/csv/head.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <tuple>

#include "core/data/sources/csv/headings.hpp"
#include "core/data/sources/csv/pixels.hpp"
#include "core/data/sources/paths.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

// Commas are common inside names and numbers, so they lose ties. Spaces are, too, and count only if all else fails.
constexpr std::string_view usual_delimiters = "\t;|,", all_delimiters = "\t;|, ";

std::vector<CsvRow> first_rows(const FileBytes& file, char delimiter) {
  constexpr size_t rows_tried = 50;
  std::vector<CsvRow> first;
  CsvRows rows(file, delimiter);
  for (CsvRow row; first.size() < rows_tried && rows.next(row);) first.push_back(row);
  return first;
}

size_t count_numbers(const Cells& cells) {
  return std::ranges::count_if(cells, [](const std::string& cell) { return parse_cell(cell).has_value(); });
}

bool holds_pixels(const Cells& cells) {
  return cells.size() >= 2 && count_numbers(cells) * 2 >= cells.size() && !is_numbered_header(cells);
}

bool has_usual_heading(const Cells& cells) { return !label_headed(cells).empty() || !path_headed(cells).empty(); }

// A row that is too short to show the table's form, but is surely no title.
bool is_broken_data(const CsvRow& row) {
  const Cells& cells = row.cells;
  const auto is_number = [](const std::string& cell) { return parse_number(cell).has_value(); };
  if (cells.size() >= 2 && std::ranges::all_of(cells, is_number)) return !is_numbered_header(cells);
  return std::ranges::any_of(cells, has_image_extension);
}

// For a row just above the data, which could be a title, a header, or a sample that has lost some of its cells.
bool resembles_data(const CsvRow& row, const CsvHead& head) {
  if (has_usual_heading(row.cells) || is_numbered_header(row.cells)) return false;
  const size_t numbers = count_numbers(row.cells), filled = row.filled();
  if (numbers >= 2 && numbers == filled && row.cells[0].empty() && !head.pixel_columns) return false;  // pandas' ",0,1"
  for (const CsvRow& data : head.rows) {
    for (size_t column = 0; column < row.cells.size(); ++column) {
      if (!row.cells[column].empty() && row.cells[column] == data.cell(column)) return true;
    }
  }
  // A title has a year, if it has a number, and not a label or a pixel.
  const auto is_small = [](const std::string& cell) { return parse_cell(cell).value_or(1000) < 1000; };
  if (2 * numbers >= filled && std::ranges::any_of(row.cells, is_small)) return true;
  return !head.pixel_columns && row.cell(head.image_columns[0]).empty() && filled + 1 == head.rows[0].filled();
}

// A row that names the label column is the header even if bad rows follow it, so that those are reported.
const CsvRow* find_named_header(std::span<const CsvRow> above) {
  const CsvRow* header = nullptr;
  for (const CsvRow& row : above) {
    if (row.filled() >= 2 && !label_headed(row.cells).empty()) header = &row;
  }
  return header;
}

// The first rows under one delimiter, and how much they look like data.
struct Trial {
  char delimiter = ',';
  bool thorough = false;  // an image may also be a name without an extension, or a cell of pixels
  std::vector<CsvRow> rows;
  size_t image_rows = 0, full_pixel_rows = 0, cells_in_pixel_rows = 0;

  auto rank() const { return std::tuple(full_pixel_rows, image_rows, cells_in_pixel_rows); }
  bool shows_data() const { return image_rows + full_pixel_rows > 0; }
};

class HeadFinder {
 public:
  HeadFinder(const FileBytes& file, const CsvOptions& options, ImageFinder& images)
      : file_(file), options_(options), images_(images), pixel_count_(options.fit.shape.count()) {}

  CsvHead find() const {
    const bool named = !options_.columns.image.empty() || !options_.columns.label.empty();
    return named ? by_given_headings() : by_content();
  }

 private:
  std::vector<size_t> image_columns(const CsvRow& row, bool thorough) const {
    std::vector<size_t> columns;
    for (size_t column = 0; column < row.cells.size(); ++column) {
      const std::string& cell = row.cells[column];
      if (has_image_extension(cell) || (thorough && (is_pixel_cell(cell) || !images_.matches(cell).empty()))) {
        columns.push_back(column);
      }
    }
    return columns;
  }

  bool holds_image(const CsvRow& row, bool thorough) const {
    return row.filled() >= 2 && !image_columns(row, thorough).empty();
  }

  Trial rate(char delimiter, bool thorough, std::vector<CsvRow> rows) const {
    Trial trial{delimiter, thorough, std::move(rows)};
    for (const CsvRow& row : trial.rows) {
      const bool image = holds_image(row, thorough);
      const bool pixels = !image && options_.root.empty() && holds_pixels(row.cells);
      trial.image_rows += image;
      trial.full_pixel_rows += pixels && std::ssize(row.cells) > pixel_count_;
      trial.cells_in_pixel_rows += pixels ? row.cells.size() : 0;
    }
    return trial;
  }

  Trial best_trial(std::string_view delimiters, bool thorough) const {
    std::optional<Trial> best;
    for (const char delimiter : delimiters) {
      Trial trial = rate(delimiter, thorough, first_rows(file_, delimiter));
      if (!best || trial.rank() > best->rank()) best = std::move(trial);
    }
    return *best;
  }

  Trial first_trial_with_data() const {
    for (const std::string_view delimiters : {usual_delimiters, std::string_view(" ")}) {
      for (const bool thorough : {false, true}) {
        if (Trial trial = best_trial(delimiters, thorough); trial.shows_data()) return trial;
      }
    }
    return best_trial(usual_delimiters, false);  // its rows may yet show what is wrong
  }

  CsvHead head_of(const Trial& trial) const {
    CsvHead head{.delimiter = trial.delimiter, .pixel_columns = trial.image_rows <= trial.full_pixel_rows};
    const auto is_data = [&](const CsvRow& row) {
      if (!head.pixel_columns) return holds_image(row, trial.thorough);
      // A title such as "exported, 2024" has a number too, but is far narrower than a row of pixels.
      return options_.root.empty() && holds_pixels(row.cells) &&
             (trial.full_pixel_rows == 0 || 2 * std::ssize(row.cells) > pixel_count_ + 1);
    };
    head.rows.assign(std::ranges::find_if(trial.rows, is_data), trial.rows.end());
    if (head.rows.empty() && !options_.root.empty()) {
      file_.reject(fmt::format("no row near its top holds a label with the name of an image in {}; check its root",
                               options_.root));
    }
    if (head.rows.empty()) {
      file_.reject(
          "no row near its top holds a label with either pixels or an image's path, such as cats/1.jpg; for "
          "images in another folder, give that as root beside path");
    }
    if (!head.pixel_columns) head.image_columns = image_columns(head.rows[0], trial.thorough);
    return head;
  }

  CsvHead by_content() const {
    const Trial trial = first_trial_with_data();
    CsvHead head = head_of(trial);
    const auto sound = trial.rows.end() - std::ssize(head.rows);
    auto top = std::find_if(trial.rows.begin(), sound, is_broken_data);
    const CsvRow* header = find_named_header({trial.rows.begin(), top});
    while (header == nullptr && top != trial.rows.begin() && resembles_data(top[-1], head)) --top;
    if (header == nullptr && top != trial.rows.begin()) {
      const CsvRow& last = top[-1];
      if (last.cells.size() >= head.rows[0].cells.size() && last.filled() >= 2) header = &last;
      if (!has_usual_heading(last.cells)) {
        options_.labels.log.notice(fmt::format("{}:{}: this row is taken as {}", file_.name, last.line,
                                               header != nullptr ? "the header" : "a title, and is left out"));
      }
    }
    if (header != nullptr) head.header = header->cells;
    head.first_line = header != nullptr ? header->line + 1 : top->line;
    return head;
  }

  // The header is the first row with most of the headings. Any that it lacks are reported when columns are chosen.
  CsvHead by_given_headings() const {
    Cells names = options_.columns.label;
    if (!options_.columns.image.empty()) names.push_back(options_.columns.image);
    std::pair<ptrdiff_t, size_t> best{};
    char best_delimiter = ',';
    std::vector<CsvRow> table;
    for (const char delimiter : all_delimiters) {
      const std::vector<CsvRow> rows = first_rows(file_, delimiter);
      for (auto row = rows.begin(); row != rows.end(); ++row) {
        const auto is_there = [&](const std::string& name) { return !columns_named(row->cells, name).empty(); };
        const ptrdiff_t found = std::ranges::count_if(names, is_there);
        const size_t words = row->filled() - count_numbers(row->cells);
        if (delimiter == ' ' && best.first > 0) break;
        if (row->filled() < 2 || std::pair(found, words) <= best) continue;
        best = {found, words};
        best_delimiter = delimiter;
        table.assign(row, rows.end());
      }
    }
    if (table.size() < 2) file_.reject("data.columns goes by a header, and there is none with rows below it");
    const std::vector<CsvRow> rows(table.begin() + 1, table.end());
    CsvHead head{.delimiter = best_delimiter, .rows = rows, .pixel_columns = false};
    if (options_.columns.image.empty() && best.first == std::ssize(names)) {
      const Trial trial = rate(best_delimiter, false, rows);
      head = head_of(trial.shows_data() ? trial : rate(best_delimiter, true, rows));
    }
    head.header = table[0].cells;
    head.first_line = table[0].line + 1;
    return head;
  }

  const FileBytes& file_;
  const CsvOptions& options_;
  ImageFinder& images_;
  int64_t pixel_count_;
};

}  // namespace

const std::string& CsvHead::heading(size_t column) const {
  static const std::string none;
  return column < header.size() ? header[column] : none;
}

CsvHead find_csv_head(const FileBytes& file, const CsvOptions& options, ImageFinder& images) {
  return HeadFinder(file, options, images).find();
}

}  // namespace convoy::data
