#include "core/data/sources/labels/label_columns.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/sources/labels/spelling.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

// pandas writes dummy columns as True and False, and people leave the 0s of a one-hot table blank.
std::optional<double> column_value(const std::string& cell, bool blank_is_zero) {
  const std::string word = base::lower_case(canonical_name(cell));
  if (word == "true") return 1;
  if (word == "false" || (word.empty() && blank_is_zero)) return 0;
  return parse_number(word);
}

}  // namespace

LabelColumns::LabelColumns(std::vector<std::string> names, LabelOptions options)
    : names_(std::move(names)), options_(std::move(options)) {
  const int count = static_cast<int>(names_.size());
  base::require(options_.separator.empty() || (options_.wants_tags && count <= 1),
                "data.columns.separator: tags need one label column, and the loss binary_cross_entropy");
  if (!options_.wants_targets) labels_ = {.names = names_, .names_optional = true};
  if (options_.wants_targets || options_.wants_tags) {
    labels_.target = config::float_target({count});
  } else {
    labels_.classes = count;
  }
}

Labels LabelColumns::resolve() const {
  if (!options_.separator.empty()) return tags_.resolve(options_);
  return names_.size() > 1 ? labels_ : texts_.resolve(options_);
}

void LabelColumns::add(std::span<const std::string> cells, const std::function<std::string()>& place) {
  if (!options_.separator.empty()) return tags_.add(cells[0], options_, place);
  if (names_.size() <= 1) return texts_.add(cells[0], place);
  std::vector<double> row;
  for (const std::string& cell : cells) {
    const std::optional<double> value = column_value(cell, !options_.wants_targets);
    if (!value) {
      throw base::InputError(fmt::format("{}: '{}' under '{}' is not a number; fill it in, or remove the sample",
                                         place(), excerpt(cell), names_[row.size()]));
    }
    row.push_back(*value);
  }
  if (labels_.target.has_floats()) {
    labels_.targets.insert(labels_.targets.end(), row.begin(), row.end());
  } else if (const std::optional<int> hot = hot_column(row)) {
    labels_.values.push_back(*hot);
  } else {
    reject_not_one_hot(place());
  }
}

}  // namespace convoy::data
