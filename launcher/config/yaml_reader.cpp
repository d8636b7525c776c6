#include "launcher/config/yaml_reader.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "core/base/text.hpp"
#include "launcher/config/yaml_text.hpp"

namespace convoy::launcher {
namespace {

using config::Node;
using config::Source;

// Builds the tree from the parser's events, so that limits hold before memory is spent.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(const YamlText& text, std::shared_ptr<const Source> source) : text_(text), source_(std::move(source)) {}

  Node take_root() { return std::move(root_); }
  Node at(const YAML::Mark& mark, Node::Kind kind = Node::Kind::null) const {
    return {.kind = kind, .source = source_, .line = mark.line + 1};
  }

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { finish(counted(at(mark)), anchor); }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = tagged_node(mark, Node::Kind::scalar, tag);
    node.text = value;
    node.is_string = tag == "!";
    const bool is_key = !open_.empty() && open_.back().node.is(Node::Kind::map) && !open_.back().pending_key;
    text_.check_scalar(node, mark.column, is_key);
    finish(counted(std::move(node)), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) at(mark).fail("this alias is inside the value that it stands for");
    count(found->second, open_.size(), at(mark));
    Node copy = found->second;
    copy.line = mark.line + 1;
    finish(std::move(copy), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open_.push_back({counted(tagged_node(mark, Node::Kind::list, tag)), anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open_.push_back({counted(tagged_node(mark, Node::Kind::map, tag)), anchor});
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Collection {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<Node> pending_key;
    std::map<std::string, int> key_lines;
    std::vector<Node> merged;
  };

  Node tagged_node(const YAML::Mark& mark, Node::Kind kind, const std::string& tag) const {
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) {
      at(mark).fail(fmt::format("the tag '{}' is not supported; 'extends' brings in another file", tag));
    }
    return at(mark, kind);
  }

  void count(const Node& node, size_t depth, const Node& blamed) {
    constexpr size_t bytes_per_value = 256;  // long texts count for more
    values_ += 1 + (node.text.size() + node.key.size()) / bytes_per_value;
    if (depth > max_config_depth) blamed.fail(fmt::format("values are nested more than {} deep", max_config_depth));
    if (values_ > max_config_values) {
      blamed.fail(fmt::format("the config has more than {} values once its aliases are expanded", max_config_values));
    }
    for (const Node& child : node.children) count(child, depth + 1, blamed);
  }

  Node counted(Node node) {
    count(node, open_.size(), node);
    return node;
  }

  void close() {
    Collection closed = std::move(open_.back());
    open_.pop_back();
    for (Node& map : closed.merged) {
      if (!map.is(Node::Kind::map)) map.fail("'<<' merges keys and values, not " + map.describe());
      for (Node& child : map.children) {
        if (closed.key_lines.emplace(child.key, child.line).second) closed.node.children.push_back(std::move(child));
      }
    }
    finish(std::move(closed.node), closed.anchor);
  }

  void finish(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchored_[anchor] = node;
    if (open_.empty()) {
      root_ = std::move(node);
    } else if (open_.back().node.is(Node::Kind::list)) {
      open_.back().node.children.push_back(std::move(node));
    } else if (open_.back().pending_key) {
      add_entry(open_.back(), std::move(node));
    } else {
      if (!node.is(Node::Kind::scalar)) node.fail("a key must be a word, not " + node.describe());
      open_.back().pending_key = std::move(node);
    }
  }

  static void add_entry(Collection& map, Node value) {
    const Node key = std::move(*map.pending_key);
    map.pending_key.reset();
    value.line = key.line;
    const std::string name = base::lower_case(key.text);
    if (name == "<<" && value.is(Node::Kind::list)) {
      std::ranges::move(value.children, std::back_inserter(map.merged));
    } else if (name == "<<") {
      map.merged.push_back(std::move(value));
    } else if (const auto [first, added] = map.key_lines.emplace(name, key.line); added) {
      map.node.add(name, std::move(value));
    } else {
      key.fail(fmt::format("duplicate key {}, first given on line {}; keep one", key.describe(), first->second));
    }
  }

  const YamlText& text_;
  std::shared_ptr<const Source> source_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Node> anchored_;
  size_t values_ = 0;
  Node root_;
};

Node read_only_document(YAML::Parser& parser, TreeBuilder& builder) {
  // At a stray comma the parser gives empty documents without end.
  constexpr int most_documents = 4;
  Node root = builder.at({});
  for (int documents = 1; parser.HandleNextDocument(builder); ++documents) {
    Node document = builder.take_root();
    if (documents > most_documents) document.fail("this is not valid YAML: there is a stray mark, such as a comma");
    if (document.is(Node::Kind::null)) continue;
    if (!root.is(Node::Kind::null)) {
      document.fail("a second YAML document starts here; remove the '---' above, or mend this line's indentation");
    }
    root = std::move(document);
  }
  return root;
}

}  // namespace

Node read_yaml(std::string_view bytes, const std::shared_ptr<const Source>& source) {
  if (bytes.size() > max_config_bytes) {
    Node{.source = source, .line = 1}.fail(
        fmt::format("the file is larger than a config may be ({})", base::format_bytes(max_config_bytes)));
  }
  const YamlText text(bytes, source);
  TreeBuilder builder(text, source);
  std::istringstream stream(text.for_parser());
  try {
    YAML::Parser parser(stream);
    return read_only_document(parser, builder);
  } catch (const YAML::Exception& error) {
    text.explain_error(builder.at(error.mark), error.msg);
  }
}

}  // namespace convoy::launcher
