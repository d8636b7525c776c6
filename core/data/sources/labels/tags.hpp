#pragma once

#include <map>

#include "core/data/sources/labels/labels.hpp"

namespace convoy::data {

// Gathers cells that each list any number of tags, as in "cloudy primary water".
class TagCells {
 public:
  // Throws base::InputError, which begins with `place()`, for a tag that marks a missing value.
  void add(std::string_view cell, const LabelOptions& options, const std::function<std::string()>& place);

  // A 0 or 1 for each sample and tag. Tags are in byte order, or in that of their values if all are numbers.
  Labels resolve(const LabelOptions& options) const;

 private:
  std::map<std::string, std::vector<int64_t>> samples_by_tag_;
  int64_t samples_ = 0;
};

}  // namespace convoy::data
