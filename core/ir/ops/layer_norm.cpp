#include "core/ir/ops/layer_norm.hpp"

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {
namespace {

constexpr const char* layer_norm_file = "plain/layer_norm.cl";

KernelLaunch launch_per_row(const KernelContext& context, const Extent& extent, double eps, const char* kernel,
                            const Arguments& memory) {
  return plain::RowTeams(context.device, extent.rows(), extent.channels)
      .launch(context.source(layer_norm_file), kernel,
              memory + Arguments{plain::as_real(context, eps), plain::as_long(extent.rows())});
}

}  // namespace

Operands LayerNormalize::operands() const {
  return {in(x, extent), in(scale, extent.channels, Content::scale), in(shift, extent.channels, Content::offset),
          out(y, extent)};
}

void LayerNormalize::backward(Backward& pass, ValueId dy) {
  const ValueId dx = pass.needs(x) ? new_value : no_value;
  pass.give(x, pass.builder.apply(LayerNormalizeGradient{extent, eps, dy, x, scale, dx, pass.gradient_of(scale),
                                                         pass.gradient_of(shift)}));
}

void LayerNormalize::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(
      launch_per_row(context, extent, eps, "normalize_rows", {Tensor{x}, Tensor{scale}, Tensor{shift}, Tensor{y}}));
}

Operands LayerNormalizeGradient::operands() const {
  return {in(dy, extent),
          in(x, extent),
          in(scale, extent.channels, Content::scale),
          out(dx, extent),
          out(dscale, extent.channels, Content::gradient),
          out(dshift, extent.channels, Content::gradient)};
}

std::string LayerNormalizeGradient::describe() const {
  return "layer_normalize_gradient " + text_of(extent) + note(dx, "dx") + note(dscale, "dscale") +
         note(dshift, "dshift");
}

void LayerNormalizeGradient::plain(Recipe& recipe, const KernelContext& context) const {
  const Arguments inputs{Tensor{dy}, Tensor{x}, plain::real_scratch(recipe, context, 2 * extent.rows())};
  recipe.add(launch_per_row(context, extent, eps, "row_gradient", inputs + Arguments{Tensor{scale}, Tensor{dx}}));
  if (dscale == no_value && dshift == no_value) return;
  const int64_t channels = extent.channels;
  const plain::Slicing slicing = plain::slice_rows(extent.rows(), channels);
  const Scratch partials = plain::real_scratch(recipe, context, slicing.slices * 2 * channels);
  recipe.add(plain::launch_over(slicing.slices * channels, context.source(layer_norm_file), "slice_row_sums",
                                inputs + Arguments{partials} + plain::slice_arguments(context, extent, slicing)));
  plain::append_slice_sum(recipe, context,
                          {partials, slicing.slices, 2 * channels, Tensor{}, channels, Tensor{dshift}, dscale});
}

}  // namespace convoy::ir
