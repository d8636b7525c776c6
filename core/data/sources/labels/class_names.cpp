#include "core/data/sources/labels/class_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/sources/labels/spelling.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

constexpr int unknown_class = -1;

// Finds a class by its exact name, else by a spelling that only one class can be meant by: "cat ", "Cat" or "007".
class ClassFinder {
 public:
  explicit ClassFinder(const std::vector<std::string>& names) : count_(std::ssize(names)) {
    for (int place = 0; place < count_; ++place) {
      exact_.emplace(names[place], place);
      add(canonical_, canonical_name(names[place]), place);
      add(loose_, loose_spelling(names[place]), place);
      has_numbers_ = has_numbers_ || parse_number(names[place]).has_value();
    }
  }

  int by_name(const std::string& name) const {
    if (count_ == 0) {
      const auto number = parse_number(canonical_name(name));
      return number && is_class_number(*number) ? static_cast<int>(*number) : unknown_class;
    }
    if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
    if (const auto found = canonical_.find(canonical_name(name)); found != canonical_.end()) return found->second;
    const auto found = loose_.find(loose_spelling(name));
    return found == loose_.end() ? unknown_class : found->second;
  }

  // Folders "0", "1", "10", "2" are classes in that order, so among such names a number is a name and not a place.
  int by_number(int number) const {
    if (count_ == 0 || has_numbers_) return by_name(std::to_string(number));
    return number < count_ ? number : unknown_class;
  }

 private:
  using Places = std::unordered_map<std::string, int>;

  static void add(Places& places, std::string spelling, int place) {
    const auto [entry, fresh] = places.emplace(std::move(spelling), place);
    if (!fresh) entry->second = unknown_class;
  }

  static std::string loose_spelling(const std::string& written) {
    const std::string name = canonical_name(written);
    const auto number = parse_number(name);
    return number ? fmt::format("{}", *number) : base::lower_case(name);
  }

  int64_t count_;
  Places exact_, canonical_, loose_;
  bool has_numbers_ = false;
};

[[noreturn]] void reject_class(const std::string& sample, const std::string& name,
                               const std::vector<std::string>& names, std::string_view owner) {
  constexpr size_t few = 30;
  std::string known = names.empty() ? "they are numbers" : base::suggest(name, names);
  if (names.size() > few && !known.ends_with('?'))
    known = fmt::format("there are {}, from '{}'", names.size(), names[0]);
  throw base::InputError(fmt::format("{}: its class '{}' is not one of {}; {}", sample, name, owner, known));
}

// The classes that go by each name. A name that is known stands for itself.
std::map<std::string, std::vector<int>> group_spellings(const Labels& labels, const std::set<std::string>& known) {
  std::map<std::string, std::vector<int>> groups;
  for (int place = 0; place < std::ssize(labels.names); ++place) {
    const std::string& name = labels.names[place];
    groups[known.contains(name) ? name : canonical_name(name)].push_back(place);
  }
  return groups;
}

void merge_spellings(Labels& labels, const std::set<std::string>& known) {
  const auto groups = group_spellings(labels, known);
  if (groups.size() == labels.names.size()) return;
  // A class that is spelt one way keeps that spelling, and so its place among the others.
  std::map<std::string, std::vector<int>> classes;
  for (const auto& [name, members] : groups) classes[members.size() == 1 ? labels.names[members[0]] : name] = members;
  std::vector<int> places(labels.names.size());
  labels.names.clear();
  for (const auto& [name, members] : classes) {
    for (const int member : members) places[member] = static_cast<int>(labels.names.size());
    labels.names.push_back(name);
  }
  labels.classes = static_cast<int>(labels.names.size());
  for (int& value : labels.values) value = places[value];
}

// People type "?" or "-" for what they do not know. Among other single characters, each is a class like them.
bool is_lone_mark(const std::string& name, const std::vector<std::string>& names) {
  return name.find_first_not_of("?-.") == std::string::npos &&
         std::ranges::none_of(names, [&](const std::string& other) { return other.size() == 1 && other != name; });
}

void report_missing_values(const LabelledImages& set, const std::set<std::string>& known, const base::Log& log) {
  const Labels& labels = set.labels;
  for (int place = 0; place < std::ssize(labels.names); ++place) {
    const std::string& name = labels.names[place];
    const Missing missing = is_lone_mark(name, labels.names) ? Missing::maybe : marks_missing_value(name);
    if (missing == Missing::no || known.contains(name)) continue;
    const auto first = std::ranges::find(labels.values, place);
    if (first == labels.values.end()) continue;
    const std::string label =
        fmt::format("{}: the label '{}'", set.images->sample_name(first - labels.values.begin()), excerpt(name));
    if (missing == Missing::surely) {
      throw base::InputError(
          label + " marks a missing value; fill it in, remove the sample, or list the classes in data.class_names");
    }
    log.warning(
        label +
        " may mark a missing value, but is taken as a class; if it is one, list the classes in data.class_names");
  }
}

void map_tags(LabelledImages& set, const std::vector<std::string>& names, std::string_view owner) {
  Labels& labels = set.labels;
  if (names.empty() || labels.target.has_pixels()) return;
  const ClassFinder finder(names);
  std::vector<int> places;
  for (const std::string& name : labels.names) places.push_back(finder.by_name(name));
  std::vector<float> targets(labels.targets.size() / places.size() * names.size());
  for (size_t at = 0; at < labels.targets.size(); ++at) {
    if (labels.targets[at] == 0) continue;
    const size_t sample = at / places.size(), tag = at % places.size();
    if (places[tag] == unknown_class) {
      reject_class(set.images->sample_name(static_cast<int64_t>(sample)), labels.names[tag], names, owner);
    }
    targets[sample * names.size() + places[tag]] = labels.targets[at];
  }
  labels.targets = std::move(targets);
  labels.names = names;
  labels.target.shape.channels = static_cast<int>(names.size());
}

}  // namespace

bool has_doubtful_names(const Labels& labels) {
  return group_spellings(labels, {}).size() != labels.names.size() ||
         std::ranges::any_of(labels.names,
                             [](const std::string& name) { return marks_missing_value(name) != Missing::no; });
}

void tidy_class_names(LabelledImages& set, const LabelOptions& options) {
  if (set.labels.names_optional || !set.labels.target.is_label()) return;
  const std::set<std::string> known(options.known_names.begin(), options.known_names.end());
  merge_spellings(set.labels, known);
  report_missing_values(set, known, options.log);
}

void map_onto_classes(LabelledImages& set, const std::vector<std::string>& names, std::string_view owner) {
  Labels& labels = set.labels;
  if (labels.are_tags()) return map_tags(set, names, owner);
  if (labels.target.is_mask()) {
    labels.names = names;
    labels.classes = std::max(labels.classes, static_cast<int>(names.size()));
  }
  if (!labels.target.is_label()) return;
  const ClassFinder finder(names);
  const bool numbered = labels.names.empty() || (labels.names_optional && names.empty());
  std::vector<int> places(labels.classes, unknown_class);
  labels.classes = static_cast<int>(names.size());
  for (int64_t sample = 0; sample < std::ssize(labels.values); ++sample) {
    int& value = labels.values[sample];
    if (value == config::no_class) continue;
    int& place = places[value];
    if (place == unknown_class) place = numbered ? finder.by_number(value) : finder.by_name(labels.names[value]);
    if (place == unknown_class) {
      reject_class(set.images->sample_name(sample), numbered ? std::to_string(value) : labels.names[value], names,
                   owner);
    }
    value = place;
    labels.classes = std::max(labels.classes, place + 1);
  }
  labels.names = names;
}

}  // namespace convoy::data
