#include "core/data/sources/labels/tags.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/data/limits.hpp"
#include "core/data/sources/labels/spelling.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {

void TagCells::add(std::string_view cell, const LabelOptions& options, const std::function<std::string()>& place) {
  cell = trim(cell);
  // pandas saves a list as "['cat', 'dog']".
  const bool is_list = cell.starts_with('[') && cell.ends_with(']');
  if (is_list) cell = cell.substr(1, cell.size() - 2);
  while (!cell.empty()) {
    const size_t end = std::min(cell.find(options.separator), cell.size());
    std::string tag = canonical_name(cell.substr(0, end));
    cell.remove_prefix(std::min(end + options.separator.size(), cell.size()));
    const bool is_quoted = tag.size() > 1 && tag.front() == tag.back() && (tag[0] == '\'' || tag[0] == '"');
    if (is_list && is_quoted) tag = tag.substr(1, tag.size() - 2);
    if (tag.empty()) continue;
    if (!samples_by_tag_.contains(tag) && marks_missing_value(tag) == Missing::surely &&
        std::ranges::count(options.known_names, tag) == 0) {
      throw base::InputError(fmt::format(
          "{}: the tag '{}' marks a missing value; leave the cell empty for no tags, or list them in data.class_names",
          place(), excerpt(tag)));
    }
    samples_by_tag_[tag].push_back(samples_);
  }
  ++samples_;
}

Labels TagCells::resolve(const LabelOptions& options) const {
  Labels labels;
  for (const auto& entry : samples_by_tag_) labels.names.push_back(entry.first);
  if (labels.names.empty()) labels.names = options.known_names;
  const int64_t tags = std::ssize(labels.names);
  base::require(tags > 0, "data.columns.label: no sample has a tag; check that this is the right column");
  base::require(
      tags <= max_classes && tags * samples_ <= max_tag_cells,
      fmt::format("data.columns.separator: {} tags for {} samples is beyond the limit of {} pairs; check that "
                  "'{}' is what stands between the tags",
                  tags, samples_, max_tag_cells, options.separator));
  if (std::ranges::all_of(labels.names, [](const std::string& name) { return parse_number(name).has_value(); })) {
    std::ranges::stable_sort(labels.names, {}, [](const std::string& name) { return *parse_number(name); });
  }
  labels.target = config::float_target({static_cast<int>(tags)});
  labels.targets.resize(samples_ * tags);
  for (int64_t tag = 0; tag < tags && !samples_by_tag_.empty(); ++tag) {
    for (const int64_t sample : samples_by_tag_.at(labels.names[tag])) labels.targets[sample * tags + tag] = 1;
  }
  return labels;
}

}  // namespace convoy::data
