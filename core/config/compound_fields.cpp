#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/base/text.hpp"
#include "core/config/fields.hpp"
#include "core/config/scalars.hpp"

namespace convoy::config {
namespace {

using Json = nlohmann::json;
using Keys = std::vector<Key>;

const Key* find_key(const Keys& keys, const std::string& name) {
  const auto found = std::ranges::find(keys, name, &Key::name);
  return found != keys.end() ? &*found : nullptr;
}

std::vector<std::string> key_names(const Keys& keys) {
  std::vector<std::string> names;
  for (const Key& key : keys) names.push_back(key.name);
  return names;
}

std::string decider_value(const Keys& keys, const Key& key) {
  return find_key(keys, key.only_if.decider)->field.write().text;
}

bool key_applies(const Keys& keys, const Key& key) {
  return key.only_if.decider.empty() || std::ranges::count(key.only_if.values, decider_value(keys, key)) > 0;
}

std::string unknown_key_cure(const Keys& keys, const std::string& name) {
  if (name.find(':') != std::string::npos) return "put a space after the colon";
  if (parse_real(name)) return "numbers have a decimal point and no commas, and lists have [brackets]";
  if (keys.empty()) return "there are no options here";
  for (const Key& key : keys) {
    if (find_key(key.field.keys, name) != nullptr) return fmt::format("it belongs under '{}'", key.name);
  }
  return base::suggest(name, key_names(keys));
}

void read_key(const Keys& keys, const Key& key, const Node& map) {
  const Node* value = map.find(key.name);
  const bool given = value != nullptr && !value->is(Node::Kind::null);
  if (!key_applies(keys, key)) {
    // What was written for a choice goes with it when --set or an extending file makes another.
    const Node* decider = map.find(key.only_if.decider);
    if (!given || (decider != nullptr && decider->overrides(*value))) return;
    value->fail(fmt::format("is for {} {}, and this is {}; remove it", key.only_if.decider,
                            base::join(key.only_if.values, " or "), decider_value(keys, key)));
  }
  if (!given && key.required) map.fail(fmt::format("'{}' is missing: {}", key.name, key.help));
  if (given || (value != nullptr && !key.field.may_be_null)) key.field.read(*value);
}

void read_section(const Keys& keys, const Node& node) {
  if (node.is(Node::Kind::scalar) && find_key(keys, "type") != nullptr) {
    Node long_form = node;
    long_form.add("type", node);
    return read_section(keys, long_form);
  }
  if (!node.is(Node::Kind::map) && !node.is(Node::Kind::null)) {
    if (keys.empty()) node.fail("takes no options, but has " + node.describe());
    node.fail(fmt::format("needs keys and values, as in {{key: value}}, not {}; its keys are {}", node.describe(),
                          base::join(key_names(keys), ", ")));
  }
  for (const Node& child : node.children) {
    if (find_key(keys, child.key) == nullptr) child.fail("unknown key; " + unknown_key_cure(keys, child.key));
  }
  for (const Key& key : keys) read_key(keys, key, node);
}

Node write_section(const Keys& keys) {
  Node map;
  for (const Key& key : keys) {
    Node value = key_applies(keys, key) ? key.field.write() : Node{};
    if (!value.is(Node::Kind::null)) map.add(key.name, std::move(value));
  }
  return map;
}

Json either(const Json& first, const Json& second) { return {{"anyOf", Json::array({first, second})}}; }

// A null also removes what an extended file has set.
Json or_null(const Json& schema) { return either(schema, {{"type", "null"}}); }

Json object_schema(const Json& properties) {
  return {{"type", "object"}, {"additionalProperties", false}, {"properties", properties}};
}

Json key_schema(const Key& key) {
  const Node fallback = key.field.write();
  std::string help = key.help;
  if (!key.only_if.decider.empty()) help += fmt::format(" (for {})", base::join(key.only_if.values, ", "));
  Json schema = or_null(key.field.schema());
  schema["description"] = help;
  if (fallback.is(Node::Kind::scalar) && !key.required) {
    schema["default"] = fallback.is_string ? Json(fallback.text) : Json::parse(fallback.text);
  }
  return schema;
}

// Nothing is marked as required, since a file that is extended may give it.
Json section_schema(const Keys& keys) {
  Json properties = Json::object();
  for (const Key& key : keys) properties[key.name] = key_schema(key);
  const Key* type = find_key(keys, "type");
  return type == nullptr ? object_schema(properties) : either(object_schema(properties), type->field.schema());
}

void read_tagged(const Field& type, const std::function<Keys()>& options, const Node& node) {
  Node name{.kind = Node::Kind::scalar, .text = node.text, .path = node.path, .source = node.source, .line = node.line};
  if (node.is(Node::Kind::scalar)) {
    type.read(name);
    name.kind = Node::Kind::null;
    return read_section(options(), name);
  }
  if (!node.is(Node::Kind::map) || node.children.empty()) {
    node.fail(fmt::format("needs a name such as '{}', not {}", type.choices.front(), node.describe()));
  }
  name.text = node.children[0].key;
  type.read(name);
  if (node.children.size() > 1) {
    node.children[1].fail(
        fmt::format("stands beside '{}'; indent an option further, and start a new item with '- '", name.text));
  }
  read_section(options(), node.children[0]);
}

Json tagged_schema(const Field& type, const std::function<Keys()>& options) {
  Json properties;
  for (const std::string& choice : type.choices) {
    type.read(plain_node(choice));
    properties[choice] = or_null(section_schema(options()));
  }
  Json with_options = object_schema(properties);
  with_options["minProperties"] = with_options["maxProperties"] = 1;
  return either(type.schema(), with_options);
}

void read_list(const ListAccess& access, size_t length, bool bare_item, const Node& node) {
  if (bare_item && node.is(Node::Kind::scalar)) {
    access.resize(1);
    return access.item(0).read(node);
  }
  if (!node.is(Node::Kind::list) || (length > 0 && node.children.size() != length)) {
    const std::string wanted = length > 0 ? fmt::format("a list of {}", length) : "a list";
    node.fail(fmt::format("needs {}, in [brackets] or a line with '- ' for each, not {}", wanted, node.describe()));
  }
  access.resize(node.children.size());
  for (size_t i = 0; i < node.children.size(); ++i) access.item(i).read(node.children[i]);
}

Json list_schema(const ListAccess& access, size_t length, bool bare_item) {
  access.resize(1);
  const Json item = access.item(0).schema();
  Json array{{"type", "array"}, {"items", item}};
  if (length > 0) array["minItems"] = array["maxItems"] = length;
  return bare_item ? either(array, item) : array;
}

}  // namespace

Field section_field(std::vector<Key> keys) {
  const auto shared = std::make_shared<const Keys>(keys);
  return {.read = [shared](const Node& node) { read_section(*shared, node); },
          .write = [shared] { return write_section(*shared); },
          .schema = [shared] { return section_schema(*shared); },
          .may_be_null = true,
          .keys = std::move(keys)};
}

Field tagged_field(const Field& type, const std::function<std::vector<Key>()>& options) {
  return {[=](const Node& node) { read_tagged(type, options, node); },
          [=] {
            Node name = type.write(), values = write_section(options()), map;
            if (values.is(Node::Kind::null)) return name;
            map.add(name.text, std::move(values));
            return map;
          },
          [=] { return tagged_schema(type, options); }};
}

Field single_or_list(const Field& single, const Field& list) {
  return {[=](const Node& node) { (node.is(Node::Kind::list) ? list : single).read(node); },
          [=] {
            Node many = list.write();
            return many.is(Node::Kind::null) ? single.write() : many;
          },
          [=] { return either(single.schema(), list.schema()); }};
}

Field list_field(const ListAccess& access, size_t length, bool bare_item) {
  return {[=](const Node& node) { read_list(access, length, bare_item, node); },
          [=] {
            Node list{.kind = access.size() > 0 ? Node::Kind::list : Node::Kind::null};
            for (size_t i = 0; i < access.size(); ++i) {
              Node& item = list.children.emplace_back(access.item(i).write());
              if (item.is(Node::Kind::null)) item.kind = Node::Kind::list;  // only an empty list is null here
            }
            return list;
          },
          [=] { return list_schema(access, length, bare_item); }, length == 0};
}

Field pair_field(std::array<double, 2>& values, Range range) {
  return list_field(
      {[] { return 2; }, [](size_t) {}, [&values, range](size_t i) { return real_field(values[i], range); }}, 2, false);
}

}  // namespace convoy::config
