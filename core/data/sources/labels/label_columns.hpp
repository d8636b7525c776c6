#pragma once

#include "core/data/sources/labels/label_texts.hpp"
#include "core/data/sources/labels/tags.hpp"

namespace convoy::data {

// Gathers labels from a table's columns or a record's fields. One column is read as LabelTexts does, or with a
// separator as TagCells does. Several are targets or tags if those are wanted, and else one-hot classes. Tags and
// classes are named after their columns.
class LabelColumns {
 public:
  // `names` may be empty if there is one column.
  LabelColumns(std::vector<std::string> names, LabelOptions options);

  // Throws base::InputError, which begins with `place()`.
  void add(std::span<const std::string> cells, const std::function<std::string()>& place);

  Labels resolve() const;
  bool all_differ() const { return names_.size() <= 1 && options_.separator.empty() && texts_.all_differ(); }

 private:
  std::vector<std::string> names_;
  LabelOptions options_;
  LabelTexts texts_;
  TagCells tags_;
  Labels labels_;
};

}  // namespace convoy::data
