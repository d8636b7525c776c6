// A graph of symbols becomes a layer list in which each layer names its inputs.

#include "convoy/functional.hpp"

#include <atomic>
#include <map>
#include <optional>

#include "api/internals.hpp"
#include "core/base/error.hpp"

namespace convoy {

struct Symbol::Node {
  static uint64_t next_serial() {
    static std::atomic<uint64_t> count = 0;
    return count++;
  }

  std::optional<Layer> layer;  // none for an input
  std::vector<Symbol> inputs;
  Shape input_shape;
  uint64_t serial = next_serial();
};

Symbol Layer::operator()(const Symbol& input) const { return (*this)({input}); }

Symbol Layer::operator()(std::initializer_list<Symbol> inputs) const {
  base::require(inputs.size() > 0, "a layer must be applied to at least one symbol");
  return Symbol(std::make_shared<Symbol::Node>(Symbol::Node{*this, inputs}));
}

Symbol Input(const Shape& image_shape) {
  image_shape_of(image_shape, "Input: the shape");
  return Symbol(std::make_shared<Symbol::Node>(Symbol::Node{.input_shape = image_shape}));
}

Layer Add() { return Layer("add"); }

Layer Multiply() { return Layer("multiply"); }

Layer Concatenate() { return Layer("concat"); }

Sequential Model(const Symbol& input, const Symbol& output, const ModelOptions& options) {
  base::require(!input.node_->layer, "Model: its input must be a symbol that Input made");
  std::map<uint64_t, const Symbol::Node*> applied;
  for (std::vector<const Symbol::Node*> pending{output.node_.get()}; !pending.empty();) {
    const Symbol::Node* node = pending.back();
    pending.pop_back();
    if (node == input.node_.get() || !applied.emplace(node->serial, node).second) continue;
    base::require(node->layer.has_value(), "Model: its output depends on another Input than the one given");
    for (const Symbol& source : node->inputs) pending.push_back(source.node_.get());
  }

  Sequential model(options);
  std::map<const Symbol::Node*, std::string> names{{input.node_.get(), "input"}};
  for (const auto& [serial, node] : applied) {
    std::vector<std::string> sources;
    for (const Symbol& source : node->inputs) sources.push_back(names.at(source.node_.get()));
    const Layer& layer = node->layer.value();
    const std::string& own = Internals::spec_of(layer).name;
    names.emplace(node, own.empty() ? std::to_string(names.size() - 1) : own);
    model.add(layer.from(sources));
  }
  model.build(input.node_->input_shape);
  return model;
}

}  // namespace convoy
