#include "core/backends/cpu/depthwise.hpp"

#include <algorithm>

#include "core/backends/cpu/streams.hpp"

namespace convoy::backends::cpu {
namespace {

// A work-item's results stay in the second-level cache until their moments are taken.
constexpr int most_results = 1 << 16;

template <typename Pass>
bool starts_with_depthwise(const Site& site) {
  return covers_one<Pass>(site) && is_usual_depthwise(site.op<Pass>()->shape);
}

// Whole pixels are read in memory order, so channels are cut only where they are many or the lines few.
int strip_width(const Site& site, const Product& product, int64_t lines) {
  const int unit = panel_columns(site, product);
  const int64_t strips = std::max(pieces(product.columns, strip_channels), pieces(wanted_items(site), lines));
  return static_cast<int>(base::round_up(pieces(product.columns, strips), unit));
}

Recipe build_depthwise(const Site& site, const Product& product, ValueId source, ValueId weight,
                       const Epilogue& epilogue) {
  const Extent& out = product.destination;
  const Window phases = product.gradient ? product.window : Window{};
  const int64_t lines = int64_t{out.samples} * pieces(out.height, phases.stride_h);
  const int strip = strip_width(site, product, lines), strips = pieces(out.channels, strip);
  const int block_lines =
      std::min(pieces(most_results, int64_t{out.width} * strip), pieces(lines * strips, wanted_items(site)));
  const int blocks = pieces(lines, block_lines);
  Recipe recipe;
  const Panels panels = add_packing(recipe, site, product, weight);
  Argument moments = Tensor{};
  if (epilogue.moments) moments = float_scratch(recipe, int64_t{2} * blocks * out.channels);
  add_launch(recipe, epilogue.tail.added_to(depthwise_program(site, product)), "depthwise_convolve",
             {strips, blocks, int64_t{phases.stride_h} * phases.stride_w},
             {{Tensor{site.graph.state}, Tensor{source}, panels.weights, Tensor{epilogue.bias}, moments,
               Tensor{epilogue.tail.result}},
              epilogue.tail.arguments(),
              axis_arguments(product.source, out, product.window),
              {out.channels, strip, block_lines, int32_t{product.gradient}}});
  if (epilogue.moments)
    add_moments_merge(recipe, site, *epilogue.moments, std::get<Scratch>(moments), block_lines * out.width);
  return recipe;
}

Recipe build_depthwise_forward(const Site& site, const Tuning&) {
  const Convolve& op = *site.op<Convolve>();
  return build_depthwise(site, forward_product(op.shape), op.x, op.weight, find_epilogue_with_moments(site));
}

Recipe build_depthwise_data_gradient(const Site& site, const Tuning&) {
  const ConvDataGradient& op = *site.op<ConvDataGradient>();
  return build_depthwise(site, gradient_product(op.shape), op.dy, op.weight, find_epilogue(site));
}

Recipe build_depthwise_weight_gradient(const Site& site, const Tuning&) {
  const ConvWeightGradient& op = *site.op<ConvWeightGradient>();
  const Product product = forward_product(op.shape);
  const Extent& out = product.destination;
  constexpr int least_lines = 8;
  const int most_splits = pieces(int64_t{out.samples} * out.height, least_lines);
  const int strip = strip_width(site, product, most_splits), strips = pieces(out.channels, strip);
  Recipe recipe;
  const Splits splits =
      make_splits(recipe, site, product, out.height, std::min(most_splits, pieces(wanted_items(site), strips)));
  add_launch(recipe, depthwise_program(site, product), "depthwise_gradient", {strips, splits.count, 1},
             {{Tensor{site.graph.state}, Tensor{op.x}, Tensor{op.dy}, splits.sums},
              axis_arguments(product.source, out, product.window),
              {out.channels, strip, splits.terms}});
  add_unpacking(recipe, site, product, splits, op);
  return recipe;
}

size_t covers_depthwise_forward(const Site& site) {
  if (!starts_with_depthwise<Convolve>(site)) return 0;
  const Epilogue epilogue = find_epilogue_with_moments(site);
  return !epilogue.pool && scratch_fits(site, build_depthwise_forward(site, {})) ? epilogue.end() : 0;
}

size_t covers_depthwise_data_gradient(const Site& site) {
  const bool fits =
      starts_with_depthwise<ConvDataGradient>(site) && scratch_fits(site, build_depthwise_data_gradient(site, {}));
  return fits ? find_epilogue(site).end() : 0;
}

size_t covers_depthwise_weight_gradient(const Site& site) {
  return starts_with_depthwise<ConvWeightGradient>(site) &&
                 scratch_fits(site, build_depthwise_weight_gradient(site, {}))
             ? 1
             : 0;
}

}  // namespace

bool is_usual_depthwise(const ConvShape& shape) {
  const Window& window = shape.window;
  return forward_product(shape).depthwise && window.width <= 7 && window.stride_w <= 2 && window.dilation_w == 1;
}

runtime::ProgramSource depthwise_program(const Site& site, const Product& product, const std::string& file) {
  const Window& window = product.window;
  const int phases = product.gradient ? window.stride_w : 1;
  return products(site, product, file)
      .define("SPAN", pieces(window.width, phases))
      .define("STRIDE", window.stride_w / phases)
      .define("PHASED", window.width % phases != 0);
}

Variant depthwise_forward_variant() {
  return {"cpu_depthwise_forward", covers_depthwise_forward, build_depthwise_forward, nullptr,
          config::ConvAlgorithm::implicit_gemm};
}

Variant depthwise_data_gradient_variant() {
  return {"cpu_depthwise_data_gradient", covers_depthwise_data_gradient, build_depthwise_data_gradient, nullptr,
          config::ConvAlgorithm::implicit_gemm};
}

Variant depthwise_weight_gradient_variant() {
  return {"cpu_depthwise_weight_gradient", covers_depthwise_weight_gradient, build_depthwise_weight_gradient, nullptr,
          config::ConvAlgorithm::implicit_gemm};
}

}  // namespace convoy::backends::cpu
