#include "core/ir/ops/convolution.hpp"

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {
namespace {

constexpr int sample_block = 8;

KernelLaunch direct_launch(const KernelContext& context, const ConvShape& shape, int64_t items, const char* kernel,
                           const Arguments& memory, const Arguments& last = {}) {
  return plain::launch_over(
      items, context.source("plain/convolution.cl").define("SAMPLE_BLOCK", sample_block), kernel,
      memory + plain::window_arguments(shape.input, shape.output, shape.window) + Arguments{shape.groups} + last);
}

}  // namespace

Operands Convolve::operands() const {
  return {in(x, shape.input), in(weight, shape.weight_count(), Content::weight),
          in(bias, shape.output.channels, Content::offset), out(y, shape.output)};
}

void Convolve::backward(Backward& pass, ValueId dy) {
  const ValueId dweight = pass.gradient_of(weight), dbias = pass.gradient_of(bias);
  // One op finds both, so a frozen weight's gradient goes to a temporary when the bias alone learns.
  if (dweight != no_value || dbias != no_value) {
    pass.builder.apply(ConvWeightGradient{shape, x, dy, dweight != no_value ? dweight : new_value, dbias});
  }
  pass.give(x, ConvDataGradient{shape, dy, weight});
}

void Convolve::plain(Recipe& recipe, const KernelContext& context) const {
  const Extent& output = shape.output;
  const int64_t items = base::ceil_div(output.samples, sample_block) * output.pixels() * output.channels;
  recipe.add(direct_launch(context, shape, items, "convolve", {Tensor{x}, Tensor{weight}, Tensor{bias}, Tensor{y}}));
}

Operands ConvDataGradient::operands() const {
  return {in(dy, shape.output), in(weight, shape.weight_count(), Content::weight), out(dx, shape.input)};
}

void ConvDataGradient::backward(Backward& pass, ValueId gradient) {
  const ValueId dweight = pass.gradient_of(weight);
  if (dweight != no_value) pass.builder.apply(ConvWeightGradient{shape, gradient, dy, dweight, no_value});
  pass.give(dy, Convolve{shape, gradient, weight, no_value});
}

void ConvDataGradient::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(
      direct_launch(context, shape, shape.input.count(), "data_gradient", {Tensor{dy}, Tensor{weight}, Tensor{dx}}));
}

Operands ConvWeightGradient::operands() const {
  return {in(x, shape.input), in(dy, shape.output), out(dweight, shape.weight_count(), Content::gradient),
          out(dbias, shape.output.channels, Content::gradient)};
}

void ConvWeightGradient::plain(Recipe& recipe, const KernelContext& context) const {
  const Extent& output = shape.output;
  const int64_t weights = shape.weight_count();
  const plain::Slicing lines =
      plain::slice_rows(int64_t{output.samples} * output.height, weights, base::ceil_div(32, output.width));
  const Scratch partials = lines.slices > 1 ? plain::real_scratch(recipe, context, lines.slices * weights) : Scratch{};
  const Argument destination = lines.slices > 1 ? Argument{partials} : Tensor{dweight};
  recipe.add(direct_launch(context, shape, lines.slices * weights, "weight_gradient",
                           {Tensor{x}, Tensor{dy}, destination, Tensor{context.graph.state}},
                           {static_cast<int32_t>(lines.slices), plain::as_long(lines.rows)}));
  if (lines.slices > 1) plain::append_slice_sum(recipe, context, {partials, lines.slices, weights, Tensor{dweight}});
  plain::append_bias_gradient(recipe, context, *this);
}

void plain::append_bias_gradient(Recipe& recipe, const KernelContext& context, const ConvWeightGradient& op) {
  if (op.dbias == no_value) return;
  const Extent& extent = op.shape.output;
  const Slicing slicing = slice_rows(extent.rows(), extent.channels);
  const Scratch partials = real_scratch(recipe, context, slicing.slices * extent.channels);
  recipe.add(launch_over(slicing.slices * extent.channels, context.source("plain/columns.cl"), "slice_sums",
                         Arguments{Tensor{op.dy}, partials} + slice_arguments(context, extent, slicing)));
  append_slice_sum(recipe, context, {partials, slicing.slices, extent.channels, Tensor{op.dbias}});
}

const ConvShape* conv_shape_of(const Op& op) {
  if (const auto* forward = op.as<Convolve>()) return &forward->shape;
  if (const auto* data = op.as<ConvDataGradient>()) return &data->shape;
  if (const auto* weight = op.as<ConvWeightGradient>()) return &weight->shape;
  return nullptr;
}

}  // namespace convoy::ir
