// Walks an ONNX graph, and applies each node's rule.

#include "core/layers/imported/graph.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/layers/imported/call.hpp"

namespace convoy::layers::imported {
namespace {

constexpr int64_t oldest_opset = 13, largest_batch = 1 << 16;
constexpr size_t most_axes = 16;

const Rules& all_rules() {
  static const Rules rules = [] {
    Rules listed;
    for (const auto list :
         {list_shape_rules, list_indexing_rules, list_arithmetic_rules, list_condition_rules, list_product_rules,
          list_einsum_rule, list_norm_rules, list_window_rules, list_resize_rules, list_constant_rules}) {
      list(listed);
    }
    return listed;
  }();
  return rules;
}

void require_support(const OnnxGraph& graph, const std::vector<size_t>& nodes) {
  base::require(graph.opset >= oldest_opset, fmt::format("{}: it has opset {}; export it with opset {} or later",
                                                         graph.origin, graph.opset, oldest_opset));
  const auto is_unknown = [&](size_t index) { return !all_rules().contains(graph.nodes[index].type); };
  const auto first = std::ranges::find_if(nodes, is_unknown);
  if (first == nodes.end()) return;
  const std::string& type = graph.nodes[*first].type;
  std::map<std::string, int> counts;
  for (const size_t index : nodes) {
    if (is_unknown(index) && graph.nodes[index].type != type) ++counts[graph.nodes[index].type];
  }
  Names others;
  for (const auto& [name, count] : counts)
    others.push_back(fmt::format("{} ({} node{})", name, count, count > 1 ? "s" : ""));
  const std::string more =
      others.empty() ? "" : fmt::format("; neither {} {}", others.size() > 1 ? "are" : "is", base::join(others, ", "));
  throw base::InputError(fmt::format("{}: {} is not supported{}", node_label(graph, *first), type, more));
}

// An attention mask that the exporter worked out and stored.
bool is_mask(const std::vector<float>& values) {
  const auto hides = [](float value) { return value <= -100; };
  return std::ranges::all_of(values, [&](float value) { return value == 0 || hides(value); }) &&
         std::ranges::any_of(values, hides);
}

class Walk {
 public:
  Walk(Model& model, const OnnxGraph& graph) : graph_(graph), nodes_(needed_nodes(graph)), lowering_(model) {
    require_support(graph, nodes_);
    base::require(
        graph.batch >= 0 && graph.batch <= largest_batch,
        fmt::format("{}: its batch of {} is above the limit of {}", graph.origin, graph.batch, largest_batch));
    scope_.batch = std::max<int64_t>(graph.batch, 1);
    for (const size_t index : nodes_) {
      for (const std::string& name : value_inputs(graph.nodes[index])) ++readers_[name];
    }
    ++readers_[graph.output.name];
  }

  void run() {
    add_initializers();
    add_input();
    for (const size_t index : nodes_) {
      try {
        add_node(graph_.nodes[index]);
      } catch (const base::InputError& error) {
        throw base::InputError(fmt::format("{}: {}", node_label(graph_, index), error.what()));
      }
    }
    try {
      add_output();
    } catch (const base::InputError& error) {
      throw base::InputError(fmt::format("{}: its output '{}': {}", graph_.origin, graph_.output.name, error.what()));
    }
  }

 private:
  void define(const std::string& name, Tensor x) {
    x.sole = x.sole && readers_[name] == 1;
    scope_.tensors[name] = std::move(x);
  }

  // The values that sizes, scales and masks are worked out from.
  std::set<std::string> settings() const {
    constexpr std::string_view set_by_inputs[] = {"Reshape", "Resize", "Slice", "Pad", "Expand", "Tile", "Gather"};
    std::set<std::string> names;
    for (auto index = nodes_.rbegin(); index != nodes_.rend(); ++index) {
      const OnnxGraph::Node& node = graph_.nodes[*index];
      const std::span<const std::string> inputs = value_inputs(node);
      if (inputs.empty()) continue;
      if (std::ranges::count(set_by_inputs, node.type) > 0) names.insert(inputs.begin() + 1, inputs.end());
      const bool makes_setting = node.type == "Equal" || (!node.outputs[0].empty() && names.contains(node.outputs[0]));
      if (makes_setting) names.insert(inputs.begin(), inputs.end());
    }
    return names;
  }

  void add_initializers() {
    const std::set<std::string> fixed = settings();
    for (const auto& [name, values] : graph_.initializers) {
      const bool may_learn = values->is_real() && !values->shape.empty() && !values->floats.empty() &&
                             !fixed.contains(name) && !is_mask(values->floats);
      define(name, {Layout::dense(values->shape), values, may_learn ? name : ""});
    }
  }

  void add_input() {
    const TensorInfo input = lowering_.model.input;
    const Shape &wanted = graph_.input.sizes, given = TensorInfo{input.stored, wanted.size() == 1}.sizes();
    const auto suits = [](int64_t size, int64_t own) { return size == 0 || size == own; };
    base::require(std::ranges::equal(wanted, given, suits),
                  fmt::format("{}: it takes samples of {}, where 0 is any size, but the data's are {}; set data.shape",
                              graph_.origin, base::format_shape(wanted), base::format_shape(input.stored)));
    Tensor x = from_image(input);
    if (wanted.size() == 1) x.layout = x.layout.reshaped({1, given[0]}).value();
    x.is_input = true;
    if (scope_.batch > 1) x.batch.from_end = std::ssize(wanted) + 1;
    define(graph_.input.name, x);
  }

  void add_node(const OnnxGraph::Node& node) {
    LayerSummary& row =
        lowering_.model.rows.emplace_back(LayerSummary{node.name.empty() ? node.outputs[0] : node.name, node.type});
    Call call{lowering_, scope_, node};
    for (size_t input = 0; input < node.inputs.size() && call.batch.from_end == 0; ++input) {
      if (call.has(input)) call.batch = call[input].batch;
    }
    const std::optional<Tensor> recognised = recognise(call);
    std::vector<Tensor> results{recognised ? *recognised : all_rules().at(node.type)(call)};
    results.insert(results.end(), call.later_results.begin(), call.later_results.end());
    for (size_t output = 0; output < results.size(); ++output) {
      Tensor& y = results[output];
      y.batch = y.host ? BatchPlace{} : call.batch;
      base::require(y.rank() <= most_axes && y.batch.from_end <= std::ssize(y.layout.axes),
                    "its result has too many or too few axes");
      y.count();  // checks the size
      define(node.outputs[output], y);
    }
    row.output = results[0].shape();
    if (row.output.size() > 1 && row.output[0] == 1) row.output.erase(row.output.begin());
    scope_.makers[node.outputs[0]] = maker_of(call, results[0]);
  }

  // A node that hands an input on unchanged does not hide that input's maker from patterns.
  const OnnxGraph::Node* maker_of(const Call& call, const Tensor& y) const {
    constexpr std::string_view may_hand_on[] = {"Identity", "Cast", "CastLike", "Dropout", "Where"};
    const size_t input = call.node.type == "Where" ? 2 : 0;
    if (y.host || std::ranges::count(may_hand_on, call.node.type) == 0) return &call.node;
    const auto maker = scope_.makers.find(call.node.inputs[input]);
    const bool same = !call[input].host && y.stored.node == call[input].stored.node && y.shape() == call[input].shape();
    return same && maker != scope_.makers.end() ? maker->second : &call.node;
  }

  void add_output() {
    base::require(scope_.tensors.contains(graph_.output.name),
                  "it is a later output of its node, which is not supported");
    const Tensor y = scope_.tensors.at(graph_.output.name);
    Shape shape = y.shape();
    base::require(!y.host, "it does not depend on the input");
    base::require(shape.size() <= 4 && (shape.empty() || shape[0] == 1) &&
                      (scope_.batch == 1 || y.batch.from_end == std::ssize(shape)),
                  "it must be N x features or N x C x H x W, but a sample's is " + base::format_shape(shape));
    const bool flat = shape.size() <= 2;
    if (shape.size() == 3) shape.insert(shape.begin(), 1);
    shape.resize(4, 1);
    TensorInfo output = lowering_.image(lowering_.reshape(y, shape), false);
    output.flat = flat;
    const auto last = scope_.makers.find(graph_.output.name);
    const bool over_channels = output.node == y.stored.node && output.stored == y.stored.stored;
    lowering_.model.ends_in_softmax = last != scope_.makers.end() && last->second->type == "Softmax" && over_channels;
    lowering_.finish(output);
  }

  const OnnxGraph& graph_;
  std::vector<size_t> nodes_;
  Lowering lowering_;
  Scope scope_;
  std::map<std::string, int> readers_;
};

}  // namespace

void add_graph(Model& model, const OnnxGraph& graph) { Walk(model, graph).run(); }

}  // namespace convoy::layers::imported
