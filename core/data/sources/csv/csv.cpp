#include "core/data/sources/csv/csv.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/encoding.hpp"
#include "core/base/error.hpp"
#include "core/data/sources/arrays/array_sets.hpp"
#include "core/data/sources/csv/columns.hpp"
#include "core/data/sources/csv/headings.hpp"
#include "core/data/sources/csv/pixels.hpp"
#include "core/data/sources/labels/label_columns.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

FileBytes as_text(const FileBytes& file) {
  if (const std::string kind = describe_container(file.bytes); !kind.empty())
    file.reject("is not a CSV file but " + kind);
  FileBytes text = owning_bytes(file.name, base::to_utf8(file.bytes));
  if (text.bytes.find('\0') != std::string_view::npos) file.reject("is not text; save it as CSV in UTF-8");
  return text;
}

// One file, and what its first rows show.
struct CsvFile {
  CsvFile(const FileBytes& bytes, const CsvOptions& options)
      : text(as_text(bytes)),
        images(text.name, options.root),
        head(find_csv_head(text, options, images)),
        columns(choose_columns(text, head, options)) {}

  FileBytes text;
  ImageFinder images;
  CsvHead head;
  CsvColumns columns;
};

void check_row(const CsvFile& file, const CsvRow& row, bool has_tags) {
  const CsvColumns& columns = file.columns;
  if (row.unclosed_quote) reject_line(file.text, row.line, "a quote opens here and is never closed");
  // Of several label columns, the last may be blank, and so may a cell of tags.
  const size_t last_needed =
      std::max(columns.labels.size() == 1 && !has_tags ? columns.labels[0] : 0, std::ranges::max(columns.image));
  if (row.cells.size() > columns.count || row.cells.size() <= last_needed) {
    reject_line(
        file.text, row.line,
        fmt::format("this row has {} values where the table has {} columns; {}", row.cells.size(), columns.count,
                    row.cells.size() > columns.count ? "quote any value that holds the delimiter"
                                                     : "fill it in, or remove it"));
  }
  const auto has_lines = [&](size_t column) { return row.cell(column).find('\n') != std::string::npos; };
  if (std::ranges::any_of(columns.labels, has_lines) ||
      (columns.form == ImageForm::name && has_lines(columns.image[0]))) {
    reject_line(file.text, row.line, "a quoted value runs over several lines; close its quote");
  }
}

// A name that matches no file is kept, and is a bad sample.
std::string image_path(CsvFile& file, const CsvRow& row) {
  const std::string& name = row.cells[file.columns.image[0]];
  if (name.empty()) reject_line(file.text, row.line, "the path is empty");
  const std::vector<std::string> found = file.images.matches(name);
  if (found.size() > 1) {
    reject_line(file.text, row.line,
                fmt::format("'{}' could be {} or {}; write its extension, or remove one", name, found[0], found[1]));
  }
  return found.empty() ? with_slashes(name) : found[0];
}

class CsvTable {
 public:
  explicit CsvTable(const CsvOptions& options) : options_(options), labels_(options.columns.label, options.labels) {
    rows_.image_folder = options.root;
  }

  void add_file(CsvFile file) {
    const bool lists_files = file.columns.form == ImageForm::name;
    if (!rows_.roots.empty() && lists_files_ != lists_files) {
      file.text.reject(fmt::format("of this file and {}, one lists paths and the other holds pixels", rows_.roots[0]));
    }
    lists_files_ = lists_files;
    rows_.roots.push_back(file.text.name);
    if (file.columns.label_is_guessed) guessed_heading_ = file.head.heading(file.columns.labels[0]);
    CsvRows rows(file.text, file.head.delimiter);
    for (CsvRow row; rows.next(row);) {
      // Files that were joined end to end repeat their header.
      if (row.line >= file.head.first_line && (row.unclosed_quote || row.cells != file.head.header)) add_row(file, row);
    }
  }

  LabelledImages finish() {
    if (rows_.entries.empty()) throw base::InputError(rows_.roots[0] + ": has no row below its header");
    if (guessed_heading_) check_guess();
    Labels labels = labels_.resolve();
    const base::Log& log = options_.labels.log;
    if (lists_files_)
      return {images_from_files(std::move(rows_), options_.fit, Caching::if_small, log), std::move(labels)};
    Array pixels = pixels_.to_array(rows_.roots[0], options_.fit.shape.count(), log);
    const auto name_sample = [rows = std::move(rows_)](int64_t index) {
      return fmt::format("{}:{}", rows.roots[rows.entries[index].root], rows.entries[index].offset);
    };
    return {images_from_array(std::move(pixels), {options_.layout, options_.fit.shape, name_sample}),
            std::move(labels)};
  }

 private:
  void add_row(CsvFile& file, const CsvRow& row) {
    check_row(file, row, !options_.labels.separator.empty());
    Cells labels;
    for (const size_t column : file.columns.labels) {
      std::string& label = labels.emplace_back(row.cell(column));
      if (file.head.delimiter != ',' && options_.labels.separator.empty() && parse_cell(label))
        std::replace(label.begin(), label.end(), ',', '.');
    }
    labels_.add(labels, [&] { return fmt::format("{}:{}", file.text.name, row.line); });
    rows_.add(rows_.roots.size() - 1, lists_files_ ? image_path(file, row) : "", row.line);
    if (file.columns.form == ImageForm::pixel_cell) add_pixel_cell(file, row);
    if (file.columns.form != ImageForm::pixel_columns) return;
    for (const size_t column : file.columns.image) pixels_.add(row.cells[column], file.text, row.line, column);
  }

  void add_pixel_cell(const CsvFile& file, const CsvRow& row) {
    const size_t column = file.columns.image[0];
    const Cells values = split_pixel_cell(row.cells[column]);
    if (std::ssize(values) != options_.fit.shape.count()) {
      reject_line(file.text, row.line,
                  fmt::format("column {} holds {} values where data.shape has {} pixels", column + 1, values.size(),
                              options_.fit.shape.count()));
    }
    for (const std::string& value : values) pixels_.add(value, file.text, row.line, column);
  }

  // Classes repeat, and ids do not.
  void check_guess() const {
    constexpr size_t most_by_chance = 10;
    if (!labels_.all_differ() || rows_.entries.size() < 2) return;
    const std::string cure = "add a column of labels, or give the label's heading as data.columns.label";
    if (!guessed_heading_->empty() && is_bookkeeping(*guessed_heading_)) {
      throw base::InputError(fmt::format("{}: only the column '{}' could hold the label, and it holds ids; {}",
                                         rows_.roots[0], excerpt(*guessed_heading_), cure));
    }
    if (rows_.entries.size() > most_by_chance && !options_.labels.wants_targets &&
        options_.labels.known_names.empty()) {
      options_.labels.log.warning(
          fmt::format("{}: no two rows have the same label, so those may be ids; {}", rows_.roots[0], cure));
    }
  }

  const CsvOptions& options_;
  bool lists_files_ = false;
  std::optional<std::string> guessed_heading_;
  FileList rows_{RootKind::csv};
  LabelColumns labels_;
  PixelTable pixels_;
};

}  // namespace

LabelledImages parse_csv(const std::vector<FileBytes>& files, const CsvOptions& options) {
  CsvTable table(options);
  for (const FileBytes& file : files) table.add_file({file, options});
  return table.finish();
}

}  // namespace convoy::data
