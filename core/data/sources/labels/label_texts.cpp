#include "core/data/sources/labels/label_texts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/sources/labels/spelling.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

bool is_known(const LabelOptions& options, const std::string& name) {
  return std::ranges::find(options.known_names, name) != options.known_names.end();
}

// Digits and letters are fair classes together, but a gap in a column of numbers must not renumber them all.
bool is_gap_among_numbers(const std::string& word) {
  return marks_missing_value(word) != Missing::no || word.starts_with('#') || base::lower_case(word) == "inf";
}

}  // namespace

void LabelTexts::add(std::string_view text, const std::function<std::string()>& place) {
  text = trim(text);
  auto found = spellings_.find(text);
  if (found == spellings_.end()) {
    if (canonical_name(text).empty()) {
      throw base::InputError(place() + ": the label is empty; fill it in, or remove the sample");
    }
    found = spellings_.emplace(text, Spelling{place(), static_cast<int>(spellings_.size())}).first;
  }
  ids_.push_back(found->second.id);
}

Labels LabelTexts::resolve(const LabelOptions& options) const {
  std::vector<double> numbers(spellings_.size());
  std::vector<const std::string*> places(spellings_.size());
  std::vector<const std::string*> words;
  for (const auto& [text, spelling] : spellings_) {
    const auto number = parse_number(canonical_name(text));
    // A model of Convoy 0.1.0 may have taken a number with a Unicode space for a name, and keeps its classes.
    if (!number || (is_known(options, text) && text != canonical_name(text))) words.push_back(&text);
    numbers[spelling.id] = number.value_or(0);
    places[spelling.id] = &spelling.first_place;
  }
  const auto is_stray = [&](const std::string* word) { return !is_known(options, *word); };
  if (words.size() < numbers.size() && std::ranges::any_of(words, is_stray)) {
    const std::string& place = spellings_.at(*words[0]).first_place;
    if (std::all_of(words.begin(), words.end(), [](const std::string* word) { return is_gap_among_numbers(*word); })) {
      throw base::InputError(
          fmt::format("{}: the label '{}' is not a number as the others are; fill it in, or remove the sample", place,
                      excerpt(*words[0])));
    }
    options.log.warning(fmt::format("{}: the label '{}' is not a number, so all labels are taken as class names", place,
                                    excerpt(*words[0])));
  }
  // Listed classes may be numbers of any kind, such as -1 and 1.
  const bool listed = !options.known_names.empty() && !options.wants_targets;
  if (!words.empty() || (listed && !are_class_numbers(numbers, options.ignore_index))) {
    return as_names(listed ? base::Log{} : options.log);
  }
  const bool are_targets =
      options.wants_targets || std::any_of(numbers.begin(), numbers.end(), [](double x) { return x != std::floor(x); });
  Labels labels;
  if (are_targets) labels.target = config::float_target({1});
  for (const int id : ids_) {
    if (are_targets) {
      labels.targets.push_back(static_cast<float>(numbers[id]));
    } else if (!add_class_number(labels, numbers[id], options.ignore_index)) {
      reject_class_number(*places[id], numbers[id]);
    }
  }
  return labels;
}

Labels LabelTexts::as_names(const base::Log& log) const {
  Labels labels;
  std::vector<int> classes(spellings_.size());
  std::map<std::string, std::string> by_rough_spelling;
  for (const auto& [text, spelling] : spellings_) {
    classes[spelling.id] = labels.classes++;
    labels.names.push_back(text);
    const auto [earlier, fresh] = by_rough_spelling.emplace(rough_spelling(text), text);
    if (!fresh && !earlier->first.empty() && canonical_name(text) != canonical_name(earlier->second)) {
      log.warning(fmt::format("{}: '{}' and '{}' look alike, but are taken as two classes", spelling.first_place,
                              excerpt(text), excerpt(earlier->second)));
    }
  }
  for (const int id : ids_) labels.values.push_back(classes[id]);
  return labels;
}

}  // namespace convoy::data
