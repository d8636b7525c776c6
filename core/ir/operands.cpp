#include "core/ir/operands.hpp"

#include "core/ir/step_state.hpp"

namespace convoy::ir {
namespace {

using enum Content;
using Operands = std::vector<Operand>;

Operand in(ValueId id, Content content) { return {id, false, content}; }
Operand out(ValueId id, Content content) { return {id, true, content}; }

Operand in(ValueId id, const Extent& extent, Content content = activation) {
  return {id, false, content, extent.samples, extent.pixels() * extent.channels};
}
Operand out(ValueId id, const Extent& extent, Content content = activation) {
  return {id, true, content, extent.samples, extent.pixels() * extent.channels};
}

Extent rows_of(int samples, int columns) { return {.samples = samples, .channels = columns}; }

Operands list(const Convolve& op) {
  return {in(op.x, op.shape.input), in(op.weight, weight), in(op.bias, offset), out(op.y, op.shape.output)};
}
Operands list(const ConvDataGradient& op) {
  return {in(op.dy, op.shape.output), in(op.weight, weight), out(op.dx, op.shape.input)};
}
Operands list(const ConvWeightGradient& op) {
  return {in(op.x, op.shape.input), in(op.dy, op.shape.output), out(op.dweight, gradient), out(op.dbias, gradient)};
}
Operands list(const Activate& op) { return {in(op.x, op.extent), out(op.y, op.extent), out(op.mask, op.extent, mask)}; }
Operands list(const ActivateGradient& op) {
  return {in(op.dy, op.extent), in(op.saved, op.extent, saved), in(op.mask, op.extent, mask), out(op.dx, op.extent)};
}
Operands list(const Add& op) { return {in(op.a, op.extent), in(op.b, op.extent), out(op.y, op.extent)}; }
Operands list(const Pool& op) {
  return {in(op.x, op.shape.input), in(op.source, op.shape.input), out(op.y, op.shape.output),
          out(op.choice, op.shape.output, choice), out(op.picked, op.shape.output)};
}
Operands list(const PoolGradient& op) {
  return {in(op.dy, op.shape.output), in(op.choice, op.shape.output, choice), out(op.dx, op.shape.input)};
}
Operands list(const Moments& op) { return {in(op.x, op.extent), out(op.moments, moments)}; }
Operands list(const LoadMoments& op) {
  return {in(op.running_mean, offset), in(op.running_variance, variance), out(op.moments, moments)};
}
Operands list(const Normalize& op) {
  return {in(op.x, op.extent),
          in(op.moments, moments),
          in(op.scale, scale),
          in(op.shift, offset),
          out(op.y, op.extent),
          out(op.mean_update, gradient),
          out(op.variance_update, gradient)};
}
Operands list(const NormalizeSums& op) {
  return {in(op.dy, op.extent), in(op.x, op.extent),      in(op.moments, moments),
          out(op.sums, sums),   out(op.dscale, gradient), out(op.dshift, gradient)};
}
Operands list(const NormalizeGradient& op) {
  return {in(op.dy, op.extent), in(op.x, op.extent), in(op.moments, moments),
          in(op.scale, scale),  in(op.sums, sums),   out(op.dx, op.extent)};
}
Operands list(const Exchange& op) {
  const Content content = op.merge == Exchange::Merge::moments ? moments : sums;
  return {in(op.value, content), out(op.value, content)};
}
Operands list(const FoldNormalization& op) {
  return {in(op.weight, weight), in(op.bias, offset),  in(op.running_mean, offset),   in(op.running_variance, variance),
          in(op.scale, scale),   in(op.shift, offset), out(op.folded_weight, weight), out(op.folded_bias, offset)};
}
Operands list(const GroupNormalize& op) {
  return {in(op.x, op.extent), in(op.scale, scale), in(op.shift, offset), out(op.y, op.extent),
          out(op.moments, rows_of(op.extent.samples, 2 * op.groups), group_moments)};
}
Operands list(const GroupNormalizeGradient& op) {
  return {in(op.dy, op.extent),
          in(op.x, op.extent),
          in(op.moments, rows_of(op.extent.samples, 2 * op.groups), group_moments),
          in(op.scale, scale),
          out(op.dx, op.extent),
          out(op.dscale, gradient),
          out(op.dshift, gradient)};
}
Operands list(const Softmax& op) { return {in(op.x, op.extent), out(op.y, op.extent)}; }
Operands list(const SoftmaxGradient& op) { return {in(op.dy, op.extent), in(op.y, op.extent), out(op.dx, op.extent)}; }
Operands list(const Dropout& op) { return {in(op.x, op.extent), out(op.y, op.extent)}; }
Operands list(const SliceChannels& op) {
  Extent whole = op.extent;
  whole.channels = op.whole_channels;
  return {in(op.whole, whole), out(op.part, op.extent)};
}
Operands list(const JoinChannels& op) {
  Operands operands;
  Extent part = op.extent;
  for (size_t i = 0; i < op.parts.size(); ++i) {
    part.channels = op.part_channels[i];
    operands.push_back(in(op.parts[i], part));
  }
  operands.push_back(out(op.whole, op.extent));
  return operands;
}
Operands list(const Convert& op) { return {in(op.x, op.extent), out(op.y, op.extent)}; }
Operands list(const CrossEntropy& op) {
  const Extent scores = rows_of(op.samples, op.classes);
  return {in(op.scores, scores), in(op.labels, rows_of(op.samples, sizeof(Label) / sizeof(int32_t)), labels),
          out(op.dscores, scores), out(op.totals, totals)};
}
Operands list(const SquaredError& op) {
  const Extent outputs = rows_of(op.samples, op.outputs);
  return {in(op.y, outputs), in(op.targets, outputs), out(op.dy, outputs), out(op.totals, totals)};
}
Operands list(const Custom& op) {
  Operands operands;
  for (const ValueId id : op.inputs) operands.push_back(in(id, activation));
  for (const ValueId id : op.outputs) operands.push_back(out(id, activation));
  return operands;
}

std::vector<ValueId> ids_of(const Op& op, bool written) {
  std::vector<ValueId> ids;
  for (const Operand& operand : operands_of(op)) {
    if (operand.written == written) ids.push_back(operand.id);
  }
  return ids;
}

template <typename T>
void set_samples(T& op, int samples) {
  if constexpr (requires { op.shape; }) op.shape.input.samples = op.shape.output.samples = samples;
  if constexpr (requires { op.extent; }) op.extent.samples = samples;
  if constexpr (requires { op.samples; }) op.samples = samples;
}

}  // namespace

std::vector<Operand> operands_of(const Op& op) {
  Operands operands = std::visit([](const auto& what) { return list(what); }, op.what);
  std::erase_if(operands, [](const Operand& operand) { return operand.id == no_value; });
  return operands;
}

std::vector<ValueId> inputs_of(const Op& op) { return ids_of(op, false); }

std::vector<ValueId> outputs_of(const Op& op) { return ids_of(op, true); }

Graph with_samples(Graph graph, int samples) {
  graph.samples = samples;
  for (Op& op : graph.ops) {
    std::visit([&](auto& what) { set_samples(what, samples); }, op.what);
    for (const Operand& operand : operands_of(op)) {
      if (operand.samples == 0) continue;
      const int64_t count = samples * operand.per_sample;
      graph.values[operand.id].count = operand.content == mask ? base::ceil_div(count, 8) : count;
    }
  }
  return graph;
}

}  // namespace convoy::ir
