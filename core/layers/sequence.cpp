#include "core/layers/sequence.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/layers/layer_table.hpp"

namespace convoy::layers {
namespace {

constexpr int deepest_nesting = 32;

class PutInOrder : public Layer {
 public:
  PutInOrder(const std::string& after, const Signal& signal) : Layer(after, signal) { output.stored = input.shape(); }

  ValueId forward(GraphBuilder& builder, ValueId x) override { return move(builder, ir::Convert::Order::to_nchw, x); }
  ValueId backward(GraphBuilder& builder, ValueId dy) override {
    return move(builder, ir::Convert::Order::to_nhwc, dy);
  }
  std::string to_onnx(OnnxBuilder& /*onnx*/, const std::string& x) const override { return x; }

 private:
  ValueId move(GraphBuilder& builder, ir::Convert::Order order, ValueId from) const {
    const ValueId to = builder.activation(input.stored);
    emit(builder, ir::Convert{order, builder.extent(input.stored), from, to});
    return to;
  }
};

const std::vector<config::LayerSpec>& nested_list(const config::LayerSpec& spec, const std::string& name) {
  static const std::vector<config::LayerSpec> none;
  for (const auto& list : spec.lists) {
    if (list.first == name) return list.second;
  }
  return none;
}

void check_input(base::ImageShape input) {
  const bool empty = std::min({input.channels, input.height, input.width}) < 1;
  if (empty || int64_t{input.height} * input.width > most_elements / input.channels) {
    throw base::InputError(fmt::format("the model's input is {}, but a sample must have from 1 to {} values",
                                       Signal{input}.text(), most_elements));
  }
}

bool covers_a_weight(const std::string& pattern, const Inventory& inventory) {
  return std::ranges::any_of(inventory.parameters, [&](const ir::Parameter& parameter) {
    return parameter.frozen && pattern_covers(pattern, parameter.name);
  });
}

// A layer that holds others does not count: its name leaves out those with names of their own.
bool covers_a_lone_layer(const std::string& pattern, const std::vector<LayerSummary>& rows) {
  for (size_t row = 0; row < rows.size(); ++row) {
    const bool holds_others = row + 1 < rows.size() && rows[row + 1].depth > rows[row].depth;
    if (!holds_others && pattern_covers(pattern, rows[row].name)) return true;
  }
  return false;
}

// Layers without weights may be listed beside others, as in [conv1, bn1, relu].
void check_freeze(const Inventory& inventory) {
  const bool freezes_something = std::ranges::any_of(inventory.parameters, &ir::Parameter::frozen);
  for (const std::string& pattern : inventory.freeze) {
    if (covers_a_weight(pattern, inventory) || (freezes_something && covers_a_lone_layer(pattern, inventory.rows)))
      continue;
    std::vector<std::string> groups;
    for (const ir::Parameter& parameter : inventory.parameters) {
      const std::string group = parameter.name.substr(0, parameter.name.find('.'));
      if (std::ranges::count(groups, group) == 0) groups.push_back(group);
    }
    throw base::InputError(fmt::format("model.freeze: '{}' matches no layer or tensor with weights; {}", pattern,
                                       groups.empty() ? "the model has none" : base::suggest(pattern, groups)));
  }
}

}  // namespace

Sequence::Sequence(const std::vector<config::LayerSpec>& specs, const std::string& prefix, const Signal& signal,
                   Inventory& inventory, int depth)
    : Layer(prefix, signal) {
  for (size_t position = 0; position < specs.size(); ++position) {
    const config::LayerSpec& spec = specs[position];
    const std::string name = spec.name.empty() ? prefix + std::to_string(position) : spec.name;
    const size_t row = inventory.rows.size();
    inventory.rows.push_back({.name = name, .type = spec.type, .depth = depth});
    append(Setting{.spec = spec, .inventory = inventory, .path = name, .depth = depth, .row = row});
    if (const auto activation = spec.options.find("activation"); activation != spec.options.end()) {
      const config::LayerSpec own{.type = std::get<std::string>(activation->second), .origin = spec.origin};
      append(Setting{.spec = own, .inventory = inventory, .path = name, .depth = depth, .row = row});
      inventory.rows[row].type += " + " + own.type;
    }
    inventory.rows[row].output = output.sizes();
  }
}

Sequence::Sequence(const Setting& parent, const std::string& name)
    : Sequence(nested_list(parent.spec, name), parent.path + "." + name + ".", parent.input, parent.inventory,
               parent.depth + 1) {}

void Sequence::append(Setting setting) {
  const std::shared_ptr<const LayerType> type = find_layer_type(setting.spec.type);
  if (!type) {
    setting.fail(fmt::format("no layer '{}' is built in or registered with register_layer; {}", setting.spec.type,
                             base::suggest(setting.spec.type, layer_type_names())));
  }
  if (setting.depth > deepest_nesting) setting.fail(fmt::format("layers nest at most {} deep", deepest_nesting));
  if (std::ranges::any_of(setting.spec.name, [](unsigned char letter) { return letter < ' '; })) {
    setting.fail("its name holds a control character");
  }
  setting.rules = &type->rules;
  setting.check_options();
  if (type->takes == Takes::images && output.flat) {
    setting.fail(fmt::format("it needs images, but its input is {}; move it before the layer that flattens them",
                             output.text()));
  }
  if (type->takes == Takes::ordered) put_in_order();
  setting.input = output;
  setting.previous = layers_.empty() ? nullptr : layers_.back().get();
  std::unique_ptr<Layer> layer = type->make(setting);
  layer->output.differentiable |= setting.inventory.rows[setting.row].trainable > 0;
  append(std::move(layer));
}

void Sequence::append(std::unique_ptr<Layer> layer) {
  output = layer->output;
  layers_.push_back(std::move(layer));
}

void Sequence::put_in_order() {
  if (output.out_of_order())
    append(std::make_unique<PutInOrder>(layers_.empty() ? path : layers_.back()->path, output));
  output.stored = output.shape();
}

std::unique_ptr<Layer> Sequence::take_final_softmax() {
  if (layers_.empty() || !layers_.back()->is_softmax()) return nullptr;
  std::unique_ptr<Layer> softmax = std::move(layers_.back());
  layers_.pop_back();
  return softmax;
}

ValueId Sequence::forward(GraphBuilder& builder, ValueId x) {
  for (const auto& layer : layers_) x = layer->forward(builder, x);
  return x;
}

ValueId Sequence::backward(GraphBuilder& builder, ValueId dy) {
  for (auto layer = layers_.rbegin(); layer != layers_.rend() && (*layer)->output.differentiable; ++layer) {
    dy = (*layer)->backward(builder, dy);
  }
  return input.differentiable ? dy : no_value;
}

std::string Sequence::to_onnx(OnnxBuilder& onnx, const std::string& x) const {
  std::string y = x;
  for (const auto& layer : layers_) y = layer->to_onnx(onnx, y);
  return y;
}

Resolved resolve(const Network& network) {
  check_input(network.input);
  Inventory inventory{.freeze = network.freeze};
  Sequence layers(network.layers, "", Signal{network.input}, inventory, 0);
  check_freeze(inventory);
  return {std::move(inventory), std::move(layers)};
}

}  // namespace convoy::layers
