#pragma once

#include "core/data/sources/labels/labels.hpp"

namespace convoy::data {

// Makes one class of names that differ only in surrounding spaces or in how accents are encoded. Throws
// base::InputError for a name that marks a missing value, and warns of one that may.
void tidy_class_names(LabelledImages& set, const LabelOptions& options);

// Whether that would change or report anything.
bool has_doubtful_names(const Labels& labels);

// Renumbers the labels to mean the classes of `names`, or plain numbers if there are none. `owner` is as in "the
// model's classes". Throws base::InputError, which names the first sample of a class that is not among them.
void map_onto_classes(LabelledImages& set, const std::vector<std::string>& names, std::string_view owner);

}  // namespace convoy::data
