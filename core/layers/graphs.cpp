// The two graphs of network.hpp: their inputs, outputs and loss around the model's ops.

#include "core/base/error.hpp"
#include "core/ir/backward.hpp"
#include "core/ir/fold_batch_norms.hpp"
#include "core/ir/ops/convert.hpp"
#include "core/ir/ops/loss.hpp"
#include "core/ir/step_state.hpp"
#include "core/layers/model.hpp"

namespace convoy::layers {
namespace {

using base::DType;
using ir::Storage;

// A model's forward pass, up to a final softmax if that is held back.
struct Forward {
  Forward(const Model& model, const GraphOptions& options, bool training, bool holds_back_softmax)
      : builder({.storage_type = options.storage_type, .samples = options.samples, .parameters = model.parameters},
                {training, options.sync_batch_norm}),
        shape(model.output.stored),
        softmax(holds_back_softmax && model.ends_in_softmax ? &model.nodes[model.output.node] : nullptr) {
    ir::Graph& graph = builder.graph;
    graph.state = graph.add({DType::u8, sizeof(ir::StepState), Storage::kept});
    graph.images = builder.per_sample(graph.storage_type, model.input.stored.count(), Storage::kept);
    scores = lower(model, builder, model.output, softmax);
  }

  bool is_planar() const { return shape.channels == 1 || shape.count() == shape.channels; }

  ValueId after_softmax() {
    if (softmax == nullptr) return scores;
    builder.enter(softmax->layer);
    return softmax->lower(builder, {scores});
  }

  // In f32 and NCHW.
  ValueId add_output(ValueId x) {
    const auto order = shape.count() > shape.channels ? ir::Convert::Order::to_nchw : ir::Convert::Order::keep;
    builder.enter("outputs");
    return builder.apply(
        ir::Convert{order, builder.extent(shape), x, builder.per_sample(DType::f32, shape.count(), Storage::kept)});
  }

  ir::Builder builder;
  base::ImageShape shape;
  const Node* softmax;
  ValueId scores = ir::no_value;
};

// Float targets come in PyTorch's order.
ValueId in_target_order(Forward& forward) {
  if (forward.is_planar()) return forward.scores;
  ir::Builder& builder = forward.builder;
  return builder.apply(ir::Convert{ir::Convert::Order::to_nchw, builder.extent(forward.shape), forward.scores});
}

// Returns the gradient of `scores`.
ValueId add_loss(ir::Builder& builder, const config::LossSpec& loss, ValueId scores, int width) {
  ir::Graph& graph = builder.graph;
  graph.first_backward_op = graph.ops.size();
  builder.enter("loss");
  const ValueId totals = builder.reals(ir::total_count, Storage::totals);
  if (loss.type == config::LossType::mse) {
    graph.labels = builder.per_sample(DType::f32, width, Storage::kept);
    return builder.apply(ir::SquaredError{graph.samples, width, scores, graph.labels, ir::new_value, totals});
  }
  graph.labels = builder.per_sample(DType::i32, sizeof(ir::Label) / sizeof(int32_t), Storage::kept);
  return builder.apply(
      ir::CrossEntropy{graph.samples, width, loss.label_smoothing, scores, graph.labels, ir::new_value, totals});
}

}  // namespace

ir::Graph training_graph(const Network& network, const config::LossSpec& loss, const GraphOptions& options) {
  const Model model = resolve(network);
  Forward forward(model, options, true, loss.type == config::LossType::cross_entropy);
  ir::Builder& builder = forward.builder;
  const ValueId scores = in_target_order(forward);
  if (options.keep_outputs) builder.graph.outputs = forward.add_output(forward.after_softmax());
  const ValueId gradient = add_loss(builder, loss, scores, static_cast<int>(forward.shape.count()));
  ir::Backward(builder).run(scores, gradient);
  return std::move(builder.graph);
}

ir::Graph inference_graph(const Network& network, const GraphOptions& options) {
  const Model model = resolve(network);
  Forward forward(model, options, false, true);
  ir::Graph& graph = forward.builder.graph;
  graph.scores = forward.add_output(forward.scores);
  graph.outputs = forward.softmax != nullptr ? forward.add_output(forward.after_softmax()) : graph.scores;
  ir::fold_batch_norms(forward.builder);
  graph.first_backward_op = graph.ops.size();
  return std::move(graph);
}

void check_trainable(const Network& network) {
  const Model model = resolve(network);
  Forward forward(model, {}, true, false);
  if (ir::Backward(forward.builder).needs(forward.scores)) return;
  throw base::InputError(network.freeze.empty()
                             ? "model: no layer has weights, so there is nothing to train; add a conv or dense layer"
                             : "model.freeze: it covers every weight, so there is nothing to train; leave a layer out");
}

}  // namespace convoy::layers
