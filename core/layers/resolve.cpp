// From a network's layer lists to its graph.

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/layers/imported/graph.hpp"
#include "core/layers/layer_table.hpp"
#include "core/layers/parts/conform.hpp"

namespace convoy::layers {
namespace {

constexpr int deepest_nesting = 32;

TensorInfo find_source(const LayerContext& layer, const std::string& name) {
  const auto& named = layer.model.named;
  if (named.count(name) > 1) {
    layer.fail(fmt::format("from: '{}' could mean {} earlier {}; give the one that you mean a name of its own", name,
                           named.count(name), name == "input" ? "tensors, the model's input among them" : "layers"));
  }
  if (const auto found = named.find(name); found != named.end()) return found->second;
  std::vector<std::string> known;
  for (const auto& entry : named) known.push_back(entry.first);
  layer.fail(fmt::format("from: no earlier layer is called '{}'; {}", name, base::suggest(name, known)));
}

void connect(LayerContext& layer, const LayerType& type) {
  for (const std::string& name : layer.spec.from) layer.inputs.push_back(find_source(layer, name));
  if (layer.inputs.size() > 1 && !type.joins) {
    layer.fail(fmt::format("it reads one tensor, but from names {}; join them first, with add, multiply or concat",
                           layer.inputs.size()));
  }
  if (!layer.inputs.empty()) layer.input = layer.inputs.front();
  if (type.takes == Takes::images && layer.input.flat) {
    layer.fail(fmt::format("it needs images, but its input is {}; move it before the layer that flattens them",
                           layer.input.text()));
  }
  if (type.takes == Takes::ordered) layer.input = in_order(layer, layer.input);
}

TensorInfo add_layer(LayerContext layer) {
  const std::shared_ptr<const LayerType> type = find_layer_type(layer.spec.type);
  if (!type) {
    layer.fail(fmt::format("no layer '{}' is built in or registered with register_layer; {}", layer.spec.type,
                           base::suggest(layer.spec.type, layer_type_names())));
  }
  if (layer.depth > deepest_nesting) layer.fail(fmt::format("layers nest at most {} deep", deepest_nesting));
  if (std::ranges::any_of(layer.spec.name, [](unsigned char letter) { return letter < ' '; })) {
    layer.fail("its name holds a control character");
  }
  layer.rules = &type->rules;
  layer.check_options();
  connect(layer, *type);
  return type->add(layer);
}

TensorInfo add_layers(Model& model, const std::vector<config::LayerSpec>& specs, const std::string& prefix,
                      TensorInfo x, int depth) {
  for (size_t position = 0; position < specs.size(); ++position) {
    const config::LayerSpec& spec = specs[position];
    const std::string name = spec.name.empty() ? prefix + std::to_string(position) : spec.name;
    const size_t row = model.rows.size();
    model.rows.push_back({.name = name, .type = spec.type, .depth = depth});
    x = add_layer({spec, model, name, depth, row, x});
    if (const auto activation = spec.options.find("activation"); activation != spec.options.end()) {
      const config::LayerSpec own{.type = std::get<std::string>(activation->second), .origin = spec.origin};
      x = add_layer({own, model, name, depth, row, x});
      model.rows[row].type += " + " + own.type;
    }
    model.rows[row].output = x.sizes();
    model.named.emplace(name, x);
  }
  return x;
}

bool is_softmax(const config::LayerSpec& spec) {
  const auto activation = spec.options.find("activation");
  return activation != spec.options.end() ? std::get<std::string>(activation->second) == "softmax"
                                          : spec.type == "softmax";
}

void check_input(base::ImageShape input) {
  const bool empty = std::min({input.channels, input.height, input.width}) < 1;
  if (empty || int64_t{input.height} * input.width > most_elements / input.channels) {
    throw base::InputError(fmt::format("the model's input is {}, but a sample must have from 1 to {} values",
                                       TensorInfo{input}.text(), most_elements));
  }
}

bool covers_a_weight(const std::string& pattern, const Model& model) {
  return std::ranges::any_of(model.parameters, [&](const ir::Parameter& parameter) {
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

[[noreturn]] void refuse_pattern(const std::string& key, const std::string& pattern, const Model& model) {
  std::vector<std::string> groups;
  for (const ir::Parameter& parameter : model.parameters) {
    const std::string group = parameter.name.substr(0, parameter.name.find('.'));
    if (std::ranges::count(groups, group) == 0) groups.push_back(group);
  }
  throw base::InputError(fmt::format("{}: '{}' matches no layer or tensor with weights; {}", key, pattern,
                                     groups.empty() ? "the model has none" : base::suggest(pattern, groups)));
}

// Layers without weights may be listed beside others, as in [conv1, bn1, relu].
void check_freeze(const Model& model) {
  const bool freezes_something = std::ranges::any_of(model.parameters, &ir::Parameter::frozen);
  for (const std::string& pattern : model.freeze) {
    if (covers_a_weight(pattern, model) || (freezes_something && covers_a_lone_layer(pattern, model.rows))) continue;
    refuse_pattern("model.freeze", pattern, model);
  }
}

}  // namespace

TensorInfo LayerContext::add_list(const std::string& name) const {
  const auto list = std::ranges::find(spec.lists, name, [](const auto& entry) { return entry.first; });
  return list == spec.lists.end() ? input : add_layers(model, list->second, path + "." + name + ".", input, depth + 1);
}

Model resolve(const Network& network) {
  check_input(network.input);
  Model model{.input = {network.input}, .freeze = network.freeze};
  if (network.imported) {
    imported::add_graph(model, *network.imported);
  } else {
    model.named.emplace("input", model.input);
    model.output = add_layers(model, network.layers, "", model.input, 0);
    model.ends_in_softmax = !network.layers.empty() && is_softmax(network.layers.back());
  }
  check_freeze(model);
  return model;
}

void check_groups(const Network& network, const config::OptimizerSpec& optimizer) {
  if (optimizer.groups.empty()) return;
  const Model model = resolve(network);
  const auto covers_a_tensor = [&](const std::string& pattern) {
    return std::ranges::any_of(model.parameter_names, [&](const auto& name) { return pattern_covers(pattern, name); });
  };
  for (size_t group = 0; group < optimizer.groups.size(); ++group) {
    const std::vector<std::string>& patterns = optimizer.groups[group].match;
    const bool matches_something = std::ranges::any_of(patterns, covers_a_tensor);
    for (const std::string& pattern : patterns) {
      if (covers_a_tensor(pattern) || (matches_something && covers_a_lone_layer(pattern, model.rows))) continue;
      refuse_pattern(fmt::format("optimizer.groups[{}].match", group), pattern, model);
    }
  }
}

}  // namespace convoy::layers
