#pragma once

// A field ties a kind of YAML value to a variable, which must outlive it. It reads the value, writes it back and
// describes it, so the parser, config.yaml and the JSON Schema cannot disagree.

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "core/config/node.hpp"

namespace convoy::config {

struct Key;

struct Field {
  std::function<void(const Node&)> read;  // throws base::InputError
  std::function<Node()> write;            // null when unset
  std::function<nlohmann::json()> schema;
  bool may_be_null = false;
  std::vector<std::string> choices;  // of a choice
  std::vector<Key> keys;             // of a section
};

// What a change of the key means to a resumed run, and whether ranks must agree on it.
enum class Role {
  arithmetic,  // a resumed run refuses it; ranks must agree
  adjustable,  // a resumed run takes it; ranks must agree
  placement,   // a resumed run takes it; ranks may differ
  location,    // a path, which may differ: what counts is the content
};

// A key applies only while its section's key `decider` has one of `values`.
struct Condition {
  std::string decider;
  std::vector<std::string> values;
};

// A row of the table of keys. Its default is what its variable holds before anything is read.
struct Key {
  std::string name, help;
  Field field;
  Role role = Role::arithmetic;
  Condition only_if;
  bool required = false;
};

struct Range {
  double low = 0, high = std::numeric_limits<double>::infinity();
  bool low_open = false, high_open = false;
};

constexpr Range not_negative{}, positive{.low_open = true}, fraction{.high = 1, .high_open = true};
constexpr Range any_number{.low = -std::numeric_limits<double>::infinity()};

std::string read_path(const Node& node);  // absolute

Field boolean_field(bool& value);
Field integer_field(int& value, Range range);
Field integer_field(int64_t& value, Range range);
Field real_field(double& value, Range range);
Field text_field(std::string& value);
Field path_field(std::string& value);
Field choice_field(std::string& value, std::vector<std::string> names);

// Keys are read in this order, so a decider comes before the keys that depend on it.
Field section_field(std::vector<Key> keys);

// "name", or "name: {options}". `options` gives the keys of whichever choice `type` holds.
Field tagged_field(const Field& type, const std::function<std::vector<Key>()>& options);

// Reads a list with `list` and anything else with `single`. Writes whichever is not null.
Field single_or_list(const Field& single, const Field& list);

struct ListAccess {
  std::function<size_t()> size;
  std::function<void(size_t)> resize;
  std::function<Field(size_t)> item;
};

// `length` 0 is any length. With `bare_item`, a lone scalar is a list of one.
Field list_field(const ListAccess& access, size_t length, bool bare_item);

template <class Item, class MakeField>
Field list_of(std::vector<Item>& items, MakeField make, size_t length = 0, bool bare_item = false) {
  return list_field({[&items] { return items.size(); }, [&items](size_t size) { items.assign(size, {}); },
                     [&items, make](size_t i) { return make(items[i]); }},
                    length, bare_item);
}

Field pair_field(std::array<double, 2>& values, Range range);

// A field over a value of its own: `load` fills that before a write, and `store` takes it after a read.
template <class Value, class MakeField, class Load, class Store>
Field through(MakeField make, Load load, Store store) {
  const auto value = std::make_shared<Value>();
  const Field inner = make(*value);
  Field outer = inner;
  outer.read = [value, read = inner.read, store](const Node& node) {
    read(node);
    store(*value);
  };
  outer.write = [value, write = inner.write, load] {
    const std::optional<Value> loaded = load();
    if (!loaded) return Node{};
    *value = *loaded;
    return write();
  };
  return outer;
}

template <class Value, class MakeField>
Field optional_of(std::optional<Value>& slot, MakeField make) {
  Field field = through<Value>(
      make, [&slot] { return slot; }, [&slot](const Value& value) { slot = value; });
  field.may_be_null = true;
  return field;
}

template <class Integer>
Field optional_integer(std::optional<Integer>& slot, Range range) {
  return optional_of(slot, [range](Integer& value) { return integer_field(value, range); });
}

Field optional_real(std::optional<double>& slot, Range range);

// `names` are in the enumeration's order.
template <class Enum>
Field enum_field(Enum& value, const std::vector<std::string>& names) {
  return through<std::string>([&](std::string& name) { return choice_field(name, names); },
                              [&value, names] { return names.at(static_cast<size_t>(value)); },
                              [&value, names](const std::string& name) {
                                value = static_cast<Enum>(std::find(names.begin(), names.end(), name) - names.begin());
                              });
}

// Calls `after` once `field` has read its value.
Field then(Field field, const std::function<void(const Node&)>& after);

}  // namespace convoy::config
