#pragma once

#include "core/data/sources/labels/label_texts.hpp"

namespace convoy::data {

// Gathers labels from a table's columns or a record's fields. One column is read as LabelTexts does. Several are
// targets if those are wanted, and else one-hot classes that are named after them.
class LabelColumns {
 public:
  // `names` may be empty if there is one column.
  LabelColumns(std::vector<std::string> names, LabelOptions options);

  // Throws base::InputError, which begins with `place()`.
  void add(std::span<const std::string> cells, const std::function<std::string()>& place);

  Labels resolve() const { return names_.size() > 1 ? labels_ : texts_.resolve(options_); }
  bool all_differ() const { return names_.size() <= 1 && texts_.all_differ(); }

 private:
  std::vector<std::string> names_;
  LabelOptions options_;
  LabelTexts texts_;
  Labels labels_;
};

}  // namespace convoy::data
