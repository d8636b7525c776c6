// The two graphs of network.hpp: their inputs, outputs and loss around what the layers emit.

#include "core/ir/step_state.hpp"
#include "core/layers/network.hpp"
#include "core/layers/sequence.hpp"

namespace convoy::layers {
namespace {

using base::DType;
using ir::Storage;

ValueId add_inputs(GraphBuilder& builder, base::ImageShape input) {
  ir::Graph& graph = builder.graph();
  graph.state = graph.add({DType::u8, sizeof(ir::StepState), Storage::kept});
  graph.images = builder.per_sample(graph.storage_type, input.count(), Storage::kept);
  return graph.images;
}

ValueId add_output(GraphBuilder& builder, ValueId x, base::ImageShape stored) {
  const ValueId y = builder.per_sample(DType::f32, stored.count(), Storage::kept);
  const auto order = stored.count() > stored.channels ? ir::Convert::Order::to_nchw : ir::Convert::Order::keep;
  builder.graph().ops.push_back({ir::Convert{order, builder.extent(stored), x, y}, "outputs"});
  return y;
}

// Returns the gradient of `scores`.
ValueId add_loss(GraphBuilder& builder, const config::LossSpec& loss, ValueId scores, int width) {
  ir::Graph& graph = builder.graph();
  graph.first_backward_op = graph.ops.size();
  const ValueId gradient = builder.activation({width});
  const ValueId totals = builder.reals(ir::total_count, Storage::totals);
  if (loss.type == config::LossType::mse) {
    graph.labels = builder.per_sample(DType::f32, width, Storage::kept);
    graph.ops.push_back({ir::SquaredError{graph.samples, width, scores, graph.labels, gradient, totals}, "loss"});
  } else {
    graph.labels = builder.per_sample(DType::i32, sizeof(ir::Label) / sizeof(int32_t), Storage::kept);
    graph.ops.push_back(
        {ir::CrossEntropy{graph.samples, width, loss.label_smoothing, scores, graph.labels, gradient, totals}, "loss"});
  }
  return gradient;
}

}  // namespace

ir::Graph training_graph(const Network& network, const config::LossSpec& loss, const GraphOptions& options) {
  auto [inventory, layers] = resolve(network);
  GraphBuilder builder(std::move(inventory.parameters), options, true);
  // The loss reads a row of features for each sample, whatever the last layer gives.
  layers.output.flat = true;
  layers.put_in_order();
  const std::unique_ptr<Layer> softmax =
      loss.type == config::LossType::cross_entropy ? layers.take_final_softmax() : nullptr;

  const ValueId scores = layers.forward(builder, add_inputs(builder, network.input));
  if (options.keep_outputs) {
    builder.graph().outputs =
        add_output(builder, softmax ? softmax->forward(builder, scores) : scores, layers.output.stored);
  }
  layers.backward(builder, add_loss(builder, loss, scores, layers.output.stored.channels));
  return std::move(builder.graph());
}

ir::Graph inference_graph(const Network& network, const GraphOptions& options) {
  auto [inventory, layers] = resolve(network);
  GraphBuilder builder(std::move(inventory.parameters), options, false);
  ir::Graph& graph = builder.graph();
  const std::unique_ptr<Layer> softmax = layers.take_final_softmax();
  const ValueId scores = layers.forward(builder, add_inputs(builder, network.input));
  graph.scores = add_output(builder, scores, layers.output.stored);
  graph.outputs = softmax ? add_output(builder, softmax->forward(builder, scores), layers.output.stored) : graph.scores;
  graph.first_backward_op = graph.ops.size();
  return std::move(graph);
}

}  // namespace convoy::layers
