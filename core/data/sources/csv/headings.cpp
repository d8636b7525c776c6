#include "core/data/sources/csv/headings.hpp"

#include <span>

#include "core/base/text.hpp"
#include "core/data/sources/labels/spelling.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

// Likeliest first.
constexpr std::string_view label_headings[] = {"label",   "labels",   "class",  "classname", "classid",
                                               "classes", "category", "target", "y",         "digit"};
constexpr std::string_view path_headings[] = {"path",     "filepath", "imagepath", "imgpath", "file",
                                              "filename", "image",    "imagename", "img",     "fname"};
constexpr std::string_view bookkeeping_headings[] = {"id",  "index",    "unnamed", "imageid", "row",  "imgid", "idx",
                                                     "uid", "sampleid", "rowid",   "fileid",  "uuid", "idcode"};

std::vector<size_t> places_of(const Cells& words, std::string_view word) {
  std::vector<size_t> places;
  for (size_t place = 0; place < words.size(); ++place) {
    if (words[place] == word) places.push_back(place);
  }
  return places;
}

Cells respelt(Cells cells, std::string (*spelling)(const std::string&)) {
  for (std::string& cell : cells) cell = spelling(cell);
  return cells;
}

std::vector<size_t> headed(const Cells& header, std::span<const std::string_view> headings) {
  const Cells words = respelt(header, plain_heading);
  for (const std::string_view heading : headings) {
    if (auto places = places_of(words, heading); !places.empty()) return places;
  }
  return {};
}

std::string loose_heading(const std::string& cell) { return base::lower_case(canonical_name(cell)); }

}  // namespace

std::string plain_heading(const std::string& cell) {
  std::string word = base::lower_case(cell);
  std::erase_if(word, [](char c) { return c < 'a' || c > 'z'; });
  return word;
}

std::vector<size_t> label_headed(const Cells& header) { return headed(header, label_headings); }
std::vector<size_t> path_headed(const Cells& header) { return headed(header, path_headings); }

bool is_bookkeeping(const std::string& heading) {
  return heading.empty() || !headed({heading}, bookkeeping_headings).empty();
}

std::vector<size_t> columns_named(const Cells& header, const std::string& name) {
  if (auto exact = places_of(header, name); !exact.empty()) return exact;
  return places_of(respelt(header, loose_heading), loose_heading(name));
}

bool is_numbered_header(const Cells& cells) {
  constexpr size_t longest_by_chance = 8;
  std::vector<double> numbers;
  for (const std::string& cell : cells) {
    const auto number = parse_number(cell);
    if (number && !numbers.empty() && *number != numbers.back() + 1) return false;
    if (number) numbers.push_back(*number);
  }
  return numbers.size() > 256 || (numbers.size() > longest_by_chance && numbers.front() == 0) ||
         !headed(cells, std::span(label_headings).first(3)).empty();
}

}  // namespace convoy::data
