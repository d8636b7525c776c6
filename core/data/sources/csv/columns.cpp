#include "core/data/sources/csv/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "core/base/text.hpp"
#include "core/data/sources/csv/headings.hpp"
#include "core/data/sources/csv/pixels.hpp"
#include "core/data/sources/paths.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

bool contains(const std::vector<size_t>& columns, size_t column) { return std::ranges::count(columns, column) > 0; }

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

class ColumnChooser {
 public:
  ColumnChooser(const FileBytes& file, const CsvHead& head, const CsvOptions& options)
      : file_(file), head_(head), options_(options), first_(head.rows[0]) {}

  CsvColumns choose() {
    columns_.count = head_.header.empty() ? first_.cells.size() : head_.header.size();
    for (const std::string& name : options_.columns.label) columns_.labels.push_back(named(name, "label"));
    if (!head_.pixel_columns) choose_image_cell();
    if (columns_.labels.empty()) columns_.labels = label_by_heading();
    columns_.label_is_guessed = columns_.labels.empty();
    if (head_.pixel_columns) {
      choose_pixel_columns();
    } else if (columns_.labels.empty()) {
      columns_.labels = {only_other_column()};
    }
    return columns_;
  }

 private:
  std::string describe(const std::vector<size_t>& columns) const {
    constexpr size_t most_named = 12;
    Cells names;
    for (size_t at = 0; at < std::min(columns.size(), most_named); ++at) {
      const std::string& heading = head_.heading(columns[at]);
      names.push_back(heading.empty() ? fmt::format("column {}", columns[at] + 1) : "'" + excerpt(heading) + "'");
    }
    return base::join(names, ", ") + (columns.size() > most_named ? ", ..." : "");
  }

  [[noreturn]] void reject_label_among(const std::vector<size_t>& columns) const {
    reject_line(file_, first_.line,
                fmt::format("{} columns could hold the label{}; head the right one 'label', or give its heading as "
                            "data.columns.label, which takes a list for one-hot classes or several targets",
                            columns.size(), columns.empty() ? "" : " (" + describe(columns) + ")"));
  }

  size_t named(const std::string& name, std::string_view key) const {
    const std::vector<size_t> found = columns_named(head_.header, name);
    if (found.size() == 1 && !contains(columns_.labels, found[0])) return found[0];
    Cells headings;
    for (size_t column = 0; column < std::min<size_t>(head_.header.size(), 50); ++column)
      headings.push_back(excerpt(head_.header[column]));
    const std::string cause = found.empty()      ? "is not in this header; " + base::suggest(name, headings)
                              : found.size() > 1 ? "heads several columns; rename the others"
                                                 : "is given twice";
    reject_line(file_, head_.first_line - 1, fmt::format("'{}' of data.columns.{} {}", name, key, cause));
  }

  bool all_differ(size_t column) const {
    std::set<std::string_view> seen;
    return std::ranges::all_of(head_.rows, [&](const CsvRow& row) { return seen.insert(row.cell(column)).second; });
  }

  size_t likeliest_image_column() const {
    std::vector<size_t> found = head_.image_columns;
    const std::vector<size_t> headed = path_headed(head_.header);
    if (!headed.empty() && contains(found, headed[0])) return headed[0];
    if (has_image_extension(first_.cell(found[0]))) return found[0];
    // Among files called 1.png, 2.png and so on, a class number or a row's number names an image too.
    const auto rank = [&](size_t column) {
      const std::string& heading = head_.heading(column);
      return std::tuple(!contains(columns_.labels, column) && label_headed({heading}).empty(),
                        is_bookkeeping(heading) && plain_heading(heading).find("id") != std::string::npos,
                        !heading.empty(), all_differ(column));
    };
    return *std::max_element(found.begin(), found.end(), [&](size_t a, size_t b) { return rank(a) < rank(b); });
  }

  void choose_image_cell() {
    const std::string& name = options_.columns.image;
    const size_t column = columns_.image.emplace_back(name.empty() ? likeliest_image_column() : named(name, "image"));
    const auto has_pixels = [&](const CsvRow& row) { return is_pixel_cell(row.cell(column)); };
    columns_.form = std::ranges::any_of(head_.rows, has_pixels) ? ImageForm::pixel_cell : ImageForm::name;
  }

  std::vector<size_t> label_by_heading() const {
    std::vector<size_t> found = label_headed(head_.header);
    std::erase_if(found, [&](size_t column) { return contains(columns_.image, column); });
    if (found.size() <= 1) return found;
    // "label" beside "label_2" is the label, but "class_0" beside "class_1" is part of one.
    const auto plain = std::ranges::find_if(
        found, [&](size_t column) { return head_.header[column].find_first_of("0123456789") == std::string::npos; });
    if (plain == found.end()) reject_label_among(found);
    return {*plain};
  }

  // A gap in the first row must not leave another column as the only choice, but a few notes make no label.
  size_t only_other_column() const {
    std::vector<size_t> others;
    for (size_t column = 0; column < std::max(columns_.count, first_.cells.size()); ++column) {
      const auto filled =
          std::ranges::count_if(head_.rows, [&](const CsvRow& row) { return !row.cell(column).empty(); });
      const bool row_number = column == 0 && !head_.header.empty() && head_.header[0].empty();
      if (column == columns_.image[0] || row_number) continue;
      if (!first_.cell(column).empty() || 2 * filled >= std::ssize(head_.rows)) others.push_back(column);
    }
    const auto is_id = [&](size_t column) {
      return !head_.heading(column).empty() && is_bookkeeping(head_.heading(column)) && all_differ(column);
    };
    if (others.size() > 1) std::erase_if(others, is_id);
    if (others.size() != 1) reject_label_among(others);
    return others[0];
  }

  void choose_pixel_columns() {
    const int64_t pixel_count = options_.fit.shape.count();
    std::vector<size_t>&labels = columns_.labels, &pixels = columns_.image;
    const bool known = !labels.empty();
    const int64_t wanted = pixel_count + std::max<int64_t>(1, std::ssize(labels));
    std::vector<size_t> numbered = numbered_columns(head_.header, pixel_count);
    std::erase_if(numbered, [&](size_t column) { return contains(labels, column); });
    for (size_t column = 0; column < columns_.count; ++column) {
      const std::string& heading = head_.heading(column);
      const bool margin =
          pixels.empty() && heading.empty() && column < first_.cells.size() && first_.cells[column].empty();
      const bool bookkeeping = std::ssize(head_.header) > wanted && is_bookkeeping(heading);
      if (!contains(labels, column) && !margin && !bookkeeping) pixels.push_back(column);
    }
    if (known && !numbered.empty()) pixels = numbered;
    if (const int64_t used = std::ssize(pixels) + std::ssize(labels); used != wanted) reject_width(used, wanted);
    if (!known) {
      // With no heading to go by, the label is first, unless the last column is the one that is headed unlike the rest.
      const auto word = [&](size_t place) { return plain_heading(head_.heading(pixels[place])); };
      const bool last = pixels.size() > 2 && word(0) == word(1) && word(pixels.size() - 1) != word(1);
      labels = {last ? pixels.back() : pixels.front()};
      std::erase(pixels, labels[0]);
    }
    if (std::is_permutation(pixels.begin(), pixels.end(), numbered.begin(), numbered.end())) pixels = numbered;
    columns_.form = ImageForm::pixel_columns;
  }

  [[noreturn]] void reject_width(int64_t used, int64_t wanted) const {
    reject_line(
        file_, first_.line,
        fmt::format("the table has {} columns where a label and the {} pixels of data.shape make {}{}", used,
                    options_.fit.shape.count(), wanted,
                    2 * used < wanted ? "; if its rows name images, give their folder as root beside path" : ""));
  }

  const FileBytes& file_;
  const CsvHead& head_;
  const CsvOptions& options_;
  const CsvRow& first_;
  CsvColumns columns_;
};

}  // namespace

CsvColumns choose_columns(const FileBytes& file, const CsvHead& head, const CsvOptions& options) {
  return ColumnChooser(file, head, options).choose();
}

}  // namespace convoy::data
