// The two graphs of network.hpp: their inputs, outputs and loss around the model's ops.

#include "core/base/error.hpp"
#include "core/ir/backward.hpp"
#include "core/ir/fold_batch_norms.hpp"
#include "core/ir/ops/convert.hpp"
#include "core/ir/ops/custom_loss.hpp"
#include "core/ir/ops/loss.hpp"
#include "core/ir/step_state.hpp"
#include "core/layers/targets.hpp"
#include "core/layers/test_flips.hpp"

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

// The losses that go pixel by pixel take images as they are stored. The others take a row in PyTorch's order.
ValueId loss_input(Forward& forward, const config::TargetInfo& target, config::LossType loss) {
  if (forward.is_planar() || (target.has_pixels() && loss != config::LossType::mse)) return forward.scores;
  ir::Builder& builder = forward.builder;
  return builder.apply(ir::Convert{ir::Convert::Order::to_nchw, builder.extent(forward.shape), forward.scores});
}

ValueId add_labels(ir::Builder& builder, const config::TargetInfo& target) {
  return builder.graph.labels = target.is_label()
                                    ? builder.per_sample(DType::i32, sizeof(ir::Label) / sizeof(int32_t), Storage::kept)
                                    : builder.per_sample(DType::f32, target.shape.count(), Storage::kept);
}

// Returns the gradient of `scores`.
ValueId add_loss(ir::Builder& builder, const config::LossSpec& loss, ValueId scores, base::ImageShape output) {
  using enum config::LossType;
  ir::Graph& graph = builder.graph;
  graph.first_backward_op = graph.ops.size();
  builder.enter("loss");
  const ValueId totals = builder.reals(ir::total_count, Storage::totals);
  const ValueId labels = add_labels(builder, target_for(output, loss.type)), gradient = ir::new_value;
  const ir::Extent extent = builder.extent(output);
  const int width = static_cast<int>(output.count());
  if (!loss.source.empty()) {
    return builder.apply(ir::CustomLoss{graph.samples, width, loss.source, loss.type == cross_entropy, scores, labels,
                                        gradient, totals});
  }
  if (loss.type == mse) return builder.apply(ir::SquaredError{graph.samples, width, scores, labels, gradient, totals});
  if (is_regression(loss.type)) {
    return builder.apply(ir::HuberError{extent, loss.type == huber ? loss.delta : 0, scores, labels, gradient, totals});
  }
  if (loss.type == binary_cross_entropy) {
    return builder.apply(
        ir::BinaryCrossEntropy{extent, loss.dice, loss.pos_weight, loss.focal_gamma, scores, labels, gradient, totals});
  }
  if (extent.pixels() == 1 && loss.class_weights.empty() && !loss.ignore_index && loss.focal_gamma == 0) {
    return builder.apply(
        ir::CrossEntropy{graph.samples, width, loss.label_smoothing, scores, labels, gradient, totals});
  }
  return builder.apply(ir::WeightedCrossEntropy{extent, loss.label_smoothing, loss.dice, loss.class_weights,
                                                loss.focal_gamma, scores, labels, gradient, totals});
}

ValueId add_verdicts(Forward& forward, const config::TargetInfo& target, config::LossType loss) {
  ir::Builder& builder = forward.builder;
  builder.enter("loss");
  const ValueId verdicts =
      builder.apply(ir::ScorePixels{builder.extent(forward.shape), loss == config::LossType::binary_cross_entropy,
                                    forward.scores, add_labels(builder, target), ir::new_value});
  builder.graph.values[verdicts].storage = Storage::kept;
  return verdicts;
}

}  // namespace

ir::Graph training_graph(const Network& network, const config::LossSpec& loss, const GraphOptions& options) {
  const Model model = resolve(network);
  Forward forward(model, options, true, loss.type == config::LossType::cross_entropy);
  ir::Builder& builder = forward.builder;
  const ValueId scores = loss_input(forward, target_for(model.output.shape(), loss.type), loss.type);
  if (options.keep_outputs) builder.graph.outputs = forward.add_output(forward.after_softmax());
  const ValueId gradient = add_loss(builder, loss, scores, model.output.shape());
  ir::Backward(builder).run(scores, gradient);
  return std::move(builder.graph);
}

ir::Graph inference_graph(const Network& network, const GraphOptions& options, config::LossType loss) {
  const Model model = resolve(network);
  Forward forward(model, options, false, true);
  forward.scores = average_over_flips(model, forward.builder, forward.scores, forward.softmax, options.test_flips);
  ir::Graph& graph = forward.builder.graph;
  const config::TargetInfo target = target_for(model.output.shape(), loss);
  graph.scores = target.is_mask() ? add_verdicts(forward, target, loss) : forward.add_output(forward.scores);
  const bool same = forward.softmax == nullptr && !target.is_mask();
  graph.outputs = same ? graph.scores : forward.add_output(forward.after_softmax());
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
