#include "core/ir/ops/folded_norm.hpp"

#include <fmt/core.h>

#include "core/ir/plain.hpp"

namespace convoy::ir {
namespace {

Arguments size_arguments(const KernelContext& context, const FoldedShape& size) {
  return {Tensor{context.graph.state}, size.filters, size.channels, plain::as_long(size.pixels)};
}

KernelLaunch folded_norm_launch(const KernelContext& context, int64_t items, const char* kernel,
                                const Arguments& arguments) {
  return plain::launch_over(items, context.source("plain/folded_norm.cl"), kernel, arguments);
}

}  // namespace

Arguments fold_arguments(const KernelContext& context, const FoldMoments& op) {
  return size_arguments(context, op.size) + Arguments{plain::as_real(context, op.eps),
                                                      Tensor{op.weight},
                                                      Tensor{op.products},
                                                      Tensor{op.sums},
                                                      Tensor{op.scale},
                                                      Tensor{op.shift},
                                                      Tensor{op.folded_weight},
                                                      Tensor{op.folded_bias},
                                                      Tensor{op.covariances},
                                                      Tensor{op.inverse_deviations},
                                                      Tensor{op.mean_update},
                                                      Tensor{op.variance_update}};
}

Arguments fold_arguments(const KernelContext& context, const FoldMomentsGradient& op, Scratch slopes) {
  return size_arguments(context, op.size) + Arguments{Tensor{op.weight},
                                                      Tensor{op.sums},
                                                      Tensor{op.covariances},
                                                      Tensor{op.inverse_deviations},
                                                      Tensor{op.scale},
                                                      Tensor{op.dy_products},
                                                      Tensor{op.dy_sums},
                                                      Tensor{op.dweight},
                                                      Tensor{op.dscale},
                                                      Tensor{op.dshift},
                                                      Tensor{op.correction_weight},
                                                      Tensor{op.correction_bias},
                                                      slopes};
}

Operands FoldMoments::operands() const {
  const int64_t filters = size.filters, channels = size.channels;
  return {in(weight, size.weights(), Content::weight),
          in(products, channels * channels, Content::variance),
          in(sums, channels, Content::offset),
          in(scale, filters, Content::scale),
          in(shift, filters, Content::offset),
          out(folded_weight, size.weights(), Content::weight),
          out(folded_bias, filters, Content::offset),
          out(covariances, size.weights(), Content::offset),
          out(inverse_deviations, filters, Content::variance),
          out(mean_update, filters + 1, Content::gradient),
          out(variance_update, filters + 1, Content::gradient)};
}

std::string FoldMoments::describe() const { return fmt::format("fold_moments {}x{}", size.filters, size.channels); }

void FoldMoments::plain(Recipe& recipe, const KernelContext& context) const {
  const Arguments arguments = fold_arguments(context, *this);
  recipe.add(folded_norm_launch(context, size.weights(), "find_covariances", arguments));
  recipe.add(folded_norm_launch(context, size.filters, "fold_filters", arguments));
}

Operands FoldMomentsGradient::operands() const {
  const int64_t filters = size.filters, channels = size.channels;
  return {in(weight, size.weights(), Content::weight),
          in(sums, channels, Content::offset),
          in(covariances, size.weights(), Content::offset),
          in(inverse_deviations, filters, Content::variance),
          in(scale, filters, Content::scale),
          in(dy_products, size.weights(), Content::offset),
          in(dy_sums, filters, Content::offset),
          out(dweight, size.weights(), Content::gradient),
          out(dscale, filters, Content::gradient),
          out(dshift, filters, Content::gradient),
          out(correction_weight, channels * channels, Content::weight),
          out(correction_bias, channels, Content::offset)};
}

std::string FoldMomentsGradient::describe() const {
  return fmt::format("fold_moments_gradient {}x{}{}", size.filters, size.channels,
                     note(correction_weight, "correction"));
}

void FoldMomentsGradient::plain(Recipe& recipe, const KernelContext& context) const {
  const Arguments arguments = fold_arguments(context, *this, plain::real_scratch(recipe, context, size.filters));
  recipe.add(folded_norm_launch(context, size.filters, "filter_gradients", arguments));
  if (correction_weight == no_value) return;
  recipe.add(folded_norm_launch(context, int64_t{size.channels} * size.channels, "correction_weights", arguments));
  recipe.add(folded_norm_launch(context, size.channels, "correction_biases", arguments));
}

}  // namespace convoy::ir
