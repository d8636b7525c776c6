#include "core/ops/cpu/implicit_gemm.hpp"

#include "core/ops/cpu/product.hpp"

namespace convoy::ops::cpu {
namespace {

Product product_between(const Extent& source, const Extent& destination, const ConvShape& shape) {
  const bool depthwise = shape.groups > 1 && shape.groups == source.channels && shape.groups == destination.channels;
  return {.source = source,
          .destination = destination,
          .window = shape.window,
          .groups = depthwise ? 1 : shape.groups,
          .run = source.channels / shape.groups,
          .columns = depthwise ? destination.channels : destination.channels / shape.groups,
          .depthwise = depthwise};
}

struct Input {
  Product product;
  Argument memory;
};

// A stem's few channels would make runs too short to pay for their set-up. Once its image is padded, which costs
// little, a whole row of the window is one run.
Input add_input(Recipe& recipe, const Site& site, const ConvShape& shape, ValueId x) {
  Product product = product_between(shape.input, shape.output, shape);
  const Window& window = shape.window;
  const int channels = shape.input.channels;
  const Extent padded{shape.input.samples,
                      (shape.output.height - 1) * window.stride_h + (window.height - 1) * window.dilation_h + 1,
                      (shape.output.width - 1) * window.stride_w + window.width, channels};
  const bool is_stem = channels < 16 && shape.groups == 1 && window.width > 1 && window.dilation_w == 1;
  if (!is_stem || padded.count() >= most_elements) return {product, Tensor{x}};

  const Scratch image = float_scratch(recipe, padded.count());
  add_launch(recipe, products(site, product), "pad_image", {padded.height, padded.samples, 1},
             {{Tensor{site.graph.state}, Tensor{x}, image, shape.input.height, shape.input.width * channels,
               window.pad_top, window.pad_left * channels, padded.width * channels}});
  product.source = padded;
  product.run = window.width * channels;
  product.window.width = 1;
  product.window.pad_top = product.window.pad_left = 0;
  return {product, image};
}

bool pools_cells_of(const Site& site, const Pool& pool, const Convolve& op) {
  const Extent& in = op.shape.output;
  return pool.x == op.y && !site.escapes(op.y, 2) && pool.shape.kind == PoolKind::max && pool.shape.input == in &&
         pool.shape.window == Window{.height = 2, .width = 2, .stride_h = 2, .stride_w = 2} &&
         pool.shape.output == Extent{in.samples, in.height / 2, in.width / 2, in.channels};
}

Epilogue forward_epilogue(const Site& site) {
  const Convolve& op = *site.op<Convolve>();
  if (const auto* pool = site.op<Pool>(1); pool && pools_cells_of(site, *pool, op))
    return {.bias = op.bias, .pool = pool, .tail = find_tail(site, 2, pool->y)};
  Epilogue epilogue{.bias = op.bias, .tail = find_tail(site, 1, op.y)};
  const auto* moments = site.op<Moments>(epilogue.tail.end);
  if (moments && moments->x == epilogue.tail.result && moments->extent == op.shape.output) epilogue.moments = moments;
  return epilogue;
}

size_t covers_forward(const Site& site) {
  if (!site.op<Convolve>() || !can_run(site)) return 0;
  const Epilogue epilogue = forward_epilogue(site);
  return epilogue.tail.end + (epilogue.moments ? 1 : 0);
}

Recipe build_forward(const Site& site, const Tuning&) {
  const Convolve& op = *site.op<Convolve>();
  const Epilogue epilogue = forward_epilogue(site);
  Recipe recipe;
  const Input input = add_input(recipe, site, op.shape, op.x);
  const Panels panels = add_packing(recipe, site, input.product, op.weight);
  add_product(recipe, site, input.product, input.memory, panels, Tensor{epilogue.tail.result}, epilogue);
  return recipe;
}

size_t covers_data_gradient(const Site& site) {
  const auto* op = site.op<ConvDataGradient>();
  return op && can_run(site) ? find_tail(site, 1, op->dx).end : 0;
}

Recipe build_data_gradient(const Site& site, const Tuning&) {
  const ConvDataGradient& op = *site.op<ConvDataGradient>();
  Product product = product_between(op.shape.output, op.shape.input, op.shape);
  product.gradient = true;
  const Tail tail = find_tail(site, 1, op.dx);
  Recipe recipe;
  const Panels panels = add_packing(recipe, site, product, op.weight);
  add_product(recipe, site, product, Tensor{op.dy}, panels, Tensor{tail.result}, {.tail = tail});
  return recipe;
}

Recipe build_weight_gradient(const Site& site, const Tuning&) {
  const ConvWeightGradient& op = *site.op<ConvWeightGradient>();
  Recipe recipe;
  const Input input = add_input(recipe, site, op.shape, op.x);
  const Splits splits = add_gradient_splits(recipe, site, input.product, input.memory, Tensor{op.dy});
  add_unpacking(recipe, site, input.product, splits, op);
  return recipe;
}

}  // namespace

Variant forward_variant() {
  return {"cpu_forward", covers_forward, build_forward, nullptr, config::ConvAlgorithm::implicit_gemm};
}

Variant data_gradient_variant() {
  return {"cpu_data_gradient", covers_data_gradient, build_data_gradient, nullptr,
          config::ConvAlgorithm::implicit_gemm};
}

Variant weight_gradient_variant() {
  return {"cpu_weight_gradient", covers_one<ConvWeightGradient>, build_weight_gradient, nullptr,
          config::ConvAlgorithm::implicit_gemm};
}

}  // namespace convoy::ops::cpu
