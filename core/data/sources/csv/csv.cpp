#include "core/data/sources/csv/csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/error.hpp"
#include "core/data/sources/arrays/array_sets.hpp"
#include "core/data/sources/csv/layout.hpp"
#include "core/data/sources/labels/label_texts.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

// Gathers pixels as floats, and decides on their scale once all have been seen.
class PixelTable {
 public:
  void add_row(const FileBytes& file, const CsvRow& row, const CsvLayout& layout) {
    for (const size_t column : layout.pixel_columns) {
      const std::string& cell = row.cells[column];
      const auto place = [&] {
        return fmt::format("{}:{}: '{}' in column {}", file.name, row.line, excerpt(cell), column + 1);
      };
      const auto number = parse_cell(cell);
      if (!number || std::abs(*number) > std::numeric_limits<float>::max()) {
        throw base::InputError(place() + " is not a pixel's value");
      }
      const auto value = values_.emplace_back(static_cast<float>(*number));
      if (first_fraction_.empty() && value != std::floor(value)) first_fraction_ = place();
      if (first_beyond_byte_.empty() && (value < 0 || value > 255)) first_beyond_byte_ = place();
      has_decimal_marks_ =
          has_decimal_marks_ || std::any_of(cell.begin(), cell.end(), [](char c) { return c == '.' || c == ','; });
      highest_ = std::max(highest_, value);
    }
  }

  Array to_array(const std::string& name, int64_t pixel_count, const base::Log& log) const {
    const std::vector<int64_t> sizes{std::ssize(values_) / pixel_count, pixel_count};
    // Spreadsheets and numpy.savetxt write 255 as 255.0, but a file of 0.0 and 1.0 means what it says.
    if (!first_fraction_.empty() || (has_decimal_marks_ && highest_ <= 1)) {
      if (highest_ > 100)
        log.warning(first_fraction_ + " is a fraction, so all pixels are floats and are not divided by 255");
      std::string bytes(reinterpret_cast<const char*>(values_.data()), values_.size() * sizeof(float));
      return dense_array(owning_bytes(name, std::move(bytes)), float_elements, sizes);
    }
    if (!first_beyond_byte_.empty()) {
      throw base::InputError(first_beyond_byte_ + " is out of range; whole-number pixels run from 0 to 255");
    }
    std::string bytes(values_.size(), '\0');
    std::transform(values_.begin(), values_.end(), bytes.begin(),
                   [](float value) { return static_cast<uint8_t>(value); });
    return dense_array(owning_bytes(name, std::move(bytes)), byte_elements, sizes);
  }

 private:
  std::vector<float> values_;
  std::string first_fraction_, first_beyond_byte_;
  bool has_decimal_marks_ = false;
  float highest_ = 0;
};

void check_row(const FileBytes& file, const CsvRow& row, const CsvLayout& layout) {
  if (row.unclosed_quote) reject_line(file, row.line, "a quote opens here and is never closed");
  const std::vector<size_t>& pixels = layout.pixel_columns;
  const size_t last_needed = std::max(
      layout.label_column, layout.path_column ? *layout.path_column : *std::max_element(pixels.begin(), pixels.end()));
  if (row.cells.size() > layout.columns || row.cells.size() <= last_needed) {
    reject_line(
        file, row.line,
        fmt::format("this row has {} values where the table has {} columns; {}", row.cells.size(), layout.columns,
                    row.cells.size() > layout.columns ? "quote any value that holds the delimiter"
                                                      : "fill it in, or remove it"));
  }
  for (const size_t column : {layout.label_column, layout.path_column.value_or(layout.label_column)}) {
    if (row.cells[column].find_first_of("\r\n") != std::string::npos) {
      reject_line(file, row.line, "a quoted value runs over several lines; close its quote");
    }
  }
  if (layout.path_column && row.cells[*layout.path_column].empty()) reject_line(file, row.line, "the path is empty");
}

FileBytes as_text(const FileBytes& file) {
  if (const std::string kind = describe_container(file.bytes); !kind.empty())
    file.reject("is not a CSV file but " + kind);
  FileBytes text = owning_bytes(file.name, to_utf8(file.bytes));
  if (text.bytes.find('\0') != std::string_view::npos) file.reject("is not text; save it as CSV in UTF-8");
  return text;
}

class CsvTable {
 public:
  CsvTable(const ImageFit& fit, const OpenOptions& options) : fit_(fit), options_(options) {}

  void add_file(const FileBytes& file) {
    const CsvLayout layout = find_csv_layout(file, fit_.shape.count(), options_.log);
    if (!rows_.roots.empty() && lists_files_ != layout.path_column.has_value()) {
      file.reject(fmt::format("of this file and {}, one lists paths and the other holds pixels", rows_.roots[0]));
    }
    lists_files_ = layout.path_column.has_value();
    rows_.roots.push_back(file.name);
    CsvRows rows(file.bytes, layout.delimiter);
    for (CsvRow row; rows.next(row);) {
      // Files that were joined end to end repeat their header.
      if (row.line >= layout.first_line && (row.unclosed_quote || row.cells != layout.header))
        add_row(file, row, layout);
    }
  }

  LabelledImages finish(config::ArrayLayout layout) {
    Labels labels = labels_.resolve(options_);
    if (lists_files_) return {images_from_files(std::move(rows_), fit_, Caching::if_small), std::move(labels)};
    Array pixels = pixels_.to_array(rows_.roots[0], fit_.shape.count(), options_.log);
    const auto name_sample = [rows = std::move(rows_)](int64_t index) {
      return fmt::format("{}:{}", rows.roots[rows.entries[index].root], rows.entries[index].offset);
    };
    return {images_from_array(std::move(pixels), {layout, fit_.shape, name_sample}), std::move(labels)};
  }

 private:
  void add_row(const FileBytes& file, const CsvRow& row, const CsvLayout& layout) {
    check_row(file, row, layout);
    std::string label = row.cells[layout.label_column];
    if (layout.delimiter != ',' && parse_cell(label)) std::replace(label.begin(), label.end(), ',', '.');
    labels_.add(label, [&] { return fmt::format("{}:{}", file.name, row.line); });
    std::string path = lists_files_ ? row.cells[*layout.path_column] : "";
    std::replace(path.begin(), path.end(), '\\', '/');
    rows_.add(rows_.roots.size() - 1, path, row.line);
    pixels_.add_row(file, row, layout);
  }

  const ImageFit& fit_;
  const OpenOptions& options_;
  bool lists_files_ = false;
  FileList rows_{RootKind::csv};
  LabelTexts labels_;
  PixelTable pixels_;
};

}  // namespace

LabelledImages parse_csv(const std::vector<FileBytes>& files, const ImageFit& fit, config::ArrayLayout layout,
                         const OpenOptions& options) {
  CsvTable table(fit, options);
  for (const FileBytes& file : files) table.add_file(as_text(file));
  return table.finish(layout);
}

}  // namespace convoy::data
