#include "core/data/sources/labels/label_texts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

// What spreadsheets and pandas write for a value that is not there.
bool marks_missing_value(const std::string& text) {
  const std::string word = base::lower_case(text);
  return word.starts_with('#') || word == "nan" || word == "na" || word == "n/a" || word == "null" || word == "none" ||
         word == "<na>" || word == "inf";
}

// Equal for spellings that differ only in case, punctuation, full-width forms, or how an accent is encoded.
std::string rough_spelling(std::string_view text) {
  std::string rough;
  for (size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<uint8_t>(text[at]);
    if (at + 2 < text.size() && (text.substr(at, 2) == "\xef\xbc" || text.substr(at, 2) == "\xef\xbd")) {
      byte = ((text[at + 1] & 1) << 6 | (text[at + 2] & 0x3f)) + 0x20;
      at += 2;
    }
    const bool accented_latin = byte >= 0xc3 && byte <= 0xc5, combining_accent = byte == 0xcc && !rough.empty();
    if (combining_accent) rough.pop_back();
    if (accented_latin || combining_accent) {
      rough += '?';
      ++at;
    } else if (byte > 0x7f || (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z')) {
      rough += static_cast<char>(byte);
    }
  }
  return base::lower_case(rough);
}

}  // namespace

void LabelTexts::add(std::string_view text, const std::function<std::string()>& place) {
  text = trim(text);
  if (text.empty()) throw base::InputError(place() + ": the label is empty; fill it in, or remove the sample");
  auto found = spellings_.find(text);
  if (found == spellings_.end()) {
    found = spellings_.emplace(text, Spelling{place(), static_cast<int>(spellings_.size())}).first;
  }
  ids_.push_back(found->second.id);
}

Labels LabelTexts::resolve(const OpenOptions& options) const {
  std::vector<double> numbers(spellings_.size());
  std::vector<const std::string*> places(spellings_.size());
  std::vector<const std::string*> words;
  for (const auto& [text, spelling] : spellings_) {
    const auto number = parse_number(text);
    if (!number) words.push_back(&text);
    numbers[spelling.id] = number.value_or(0);
    places[spelling.id] = &spelling.first_place;
  }
  if (!words.empty() && words.size() < numbers.size()) {
    // Digits and letters are fair classes together, but a gap in a column of numbers must not renumber them all.
    const std::string& place = spellings_.at(*words[0]).first_place;
    if (std::all_of(words.begin(), words.end(), [](const std::string* word) { return marks_missing_value(*word); })) {
      throw base::InputError(
          fmt::format("{}: the label '{}' is not a number as the others are; fill it in, or remove the sample", place,
                      excerpt(*words[0])));
    }
    options.log.warning(fmt::format("{}: the label '{}' is not a number, so all labels are taken as class names", place,
                                    excerpt(*words[0])));
  }
  if (!words.empty()) return as_names(options.log);
  const bool are_targets =
      options.wants_targets || std::any_of(numbers.begin(), numbers.end(), [](double x) { return x != std::floor(x); });
  Labels labels{.target_width = are_targets ? 1 : 0};
  for (const int id : ids_) {
    if (are_targets) {
      labels.targets.push_back(static_cast<float>(numbers[id]));
    } else if (!add_class_number(labels, numbers[id])) {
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
    const auto [twin, fresh] = by_rough_spelling.emplace(rough_spelling(text), text);
    if (!fresh && twin->first.size() > 1) {  // single letters are classes in character recognition
      log.warning(fmt::format("{}: '{}' and '{}' look alike, but are taken as two classes", spelling.first_place,
                              excerpt(text), excerpt(twin->second)));
    }
  }
  for (const int id : ids_) labels.values.push_back(classes[id]);
  return labels;
}

}  // namespace convoy::data
