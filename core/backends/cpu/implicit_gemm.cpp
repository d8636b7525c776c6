#include "core/backends/cpu/implicit_gemm.hpp"

#include "core/backends/cpu/product.hpp"

namespace convoy::backends::cpu {
namespace {

struct Input {
  Product product;
  Argument memory;
};

// A stem's few channels would make runs too short to pay for their set-up. Once its image is padded, which costs
// little, a whole row of the window is one run.
Input add_input(Recipe& recipe, const Site& site, const ConvShape& shape, ValueId x) {
  Product product = forward_product(shape);
  const Window& window = shape.window;
  const int channels = shape.input.channels;
  const Extent padded{shape.input.samples,
                      (shape.output.height - 1) * window.stride_h + (window.height - 1) * window.dilation_h + 1,
                      (shape.output.width - 1) * window.stride_w + window.width, channels};
  const bool is_stem = channels < 16 && shape.groups == 1 && window.width > 1 && window.dilation_w == 1;
  if (!is_stem || room_for(site, padded.count()) == 0) return {product, Tensor{x}};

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

Epilogue forward_epilogue(const Site& site) {
  Epilogue epilogue = find_epilogue(site);
  const auto* moments = site.op<Moments>(epilogue.tail.end);
  if (moments && !epilogue.pool && moments->x == epilogue.tail.result &&
      moments->extent == site.op<Convolve>()->shape.output)
    epilogue.moments = moments;
  return epilogue;
}

Recipe build_forward(const Site& site, const Tuning&) {
  const Convolve& op = *site.op<Convolve>();
  const Epilogue epilogue = forward_epilogue(site);
  Recipe recipe;
  const Input input = add_input(recipe, site, op.shape, op.x);
  const Panels panels = add_packing(recipe, site, input.product, op.weight);
  add_product(recipe, site, input.product, input.memory, panels, epilogue);
  return recipe;
}

Recipe build_data_gradient(const Site& site, const Tuning&) {
  const ConvDataGradient& op = *site.op<ConvDataGradient>();
  const Product product = gradient_product(op.shape);
  Recipe recipe;
  const Panels panels = add_packing(recipe, site, product, op.weight);
  add_product(recipe, site, product, Tensor{op.dy}, panels, find_epilogue(site));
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

size_t covers_forward(const Site& site) {
  if (!covers_one<Convolve>(site) || !scratch_fits(site, build_forward(site, {}))) return 0;
  const Epilogue epilogue = forward_epilogue(site);
  return epilogue.tail.end + (epilogue.moments ? 1 : 0);
}

size_t covers_data_gradient(const Site& site) {
  const bool fits = covers_one<ConvDataGradient>(site) && scratch_fits(site, build_data_gradient(site, {}));
  return fits ? find_epilogue(site).tail.end : 0;
}

size_t covers_weight_gradient(const Site& site) {
  return covers_one<ConvWeightGradient>(site) && scratch_fits(site, build_weight_gradient(site, {})) ? 1 : 0;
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
  return {"cpu_weight_gradient", covers_weight_gradient, build_weight_gradient, nullptr,
          config::ConvAlgorithm::implicit_gemm};
}

}  // namespace convoy::backends::cpu
