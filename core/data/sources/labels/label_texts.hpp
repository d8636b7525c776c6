#pragma once

#include <map>

#include "core/data/sources/labels/labels.hpp"

namespace convoy::data {

// Gathers labels that a file gives as text, and decides what they are once all have been seen.
class LabelTexts {
 public:
  // `place` is called only for a text not seen before. Throws base::InputError for an empty one.
  void add(std::string_view text, const std::function<std::string()>& place);

  // Numbers are targets if those are wanted or any has a fraction, and else numbered classes. Anything else makes
  // names, in byte order.
  Labels resolve(const LabelOptions& options) const;

  bool all_differ() const { return spellings_.size() == ids_.size(); }

 private:
  struct Spelling {
    std::string first_place;
    int id = 0;
  };

  Labels as_names(const base::Log& log) const;

  std::map<std::string, Spelling, std::less<>> spellings_;
  std::vector<int> ids_;
};

}  // namespace convoy::data
