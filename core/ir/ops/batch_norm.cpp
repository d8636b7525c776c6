#include "core/ir/ops/batch_norm.hpp"

#include <fmt/core.h>

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {
namespace {

KernelLaunch batch_norm_launch(const KernelContext& context, int64_t items, const char* kernel, Arguments arguments) {
  return plain::launch_over(items, context.source("plain/batch_norm.cl"), kernel, std::move(arguments));
}

}  // namespace

Operands Moments::operands() const {
  return {in(x, extent), out(moments, 3 * int64_t{extent.channels}, Content::moments)};
}

void Moments::plain(Recipe& recipe, const KernelContext& context) const {
  const plain::Slicing slicing = plain::slice_rows(extent.rows(), extent.channels);
  const int64_t strips = slicing.slices * extent.channels;
  const Scratch partials = plain::real_scratch(recipe, context, 2 * strips);
  recipe.add(plain::launch_over(strips, context.source("plain/columns.cl"), "slice_moments",
                                Arguments{Tensor{x}, partials} + plain::slice_arguments(context, extent, slicing)));
  plain::append_moments_merge(recipe, context, *this, partials, slicing.rows);
}

void plain::append_moments_merge(Recipe& recipe, const KernelContext& context, const Moments& op, Scratch partials,
                                 int64_t slice_rows) {
  // One team for each channel is too few for a long list, which is therefore shortened first.
  constexpr int64_t longest_list = 1024, short_run = 32;
  const Slicing slicing{base::ceil_div(op.extent.rows(), slice_rows), slice_rows};
  const int64_t run_slices = slicing.slices > longest_list ? short_run : slicing.slices;
  const int64_t runs = base::ceil_div(slicing.slices, run_slices), teams = runs * op.extent.channels;
  const int lanes = lanes_for(run_slices, teams);
  const Scratch merged = runs > 1 ? real_scratch(recipe, context, 2 * teams) : Scratch{};
  const Arguments memory =
      runs > 1 ? Arguments{partials, merged, Tensor{}} : Arguments{partials, Tensor{}, Tensor{op.moments}};
  recipe.add(launch_over(
      teams * lanes, context.source("plain/columns.cl"), "merge_moments",
      memory + slice_arguments(context, op.extent, slicing) + Arguments{static_cast<int32_t>(run_slices), lanes}));
  if (runs > 1) append_moments_merge(recipe, context, op, merged, run_slices * slice_rows);
}

Operands JoinMoments::operands() const {
  return {in(first, 3 * int64_t{first_channels}, Content::moments),
          in(second, 3 * int64_t{second_channels}, Content::moments),
          out(moments, 3 * (int64_t{first_channels} + second_channels), Content::moments)};
}

std::string JoinMoments::describe() const { return fmt::format("join_moments {} {}", first_channels, second_channels); }

void JoinMoments::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(batch_norm_launch(context, 3 * (int64_t{first_channels} + second_channels), "join_moments",
                               {Tensor{first}, Tensor{second}, Tensor{moments}, first_channels, second_channels}));
}

Operands LoadMoments::operands() const {
  return {in(running_mean, channels, Content::offset), in(running_variance, channels, Content::variance),
          out(moments, 3 * int64_t{channels}, Content::moments)};
}

void LoadMoments::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(batch_norm_launch(context, channels, "load_moments",
                               {Tensor{running_mean}, Tensor{running_variance}, Tensor{moments}, channels}));
}

Operands Normalize::operands() const {
  const int64_t channels = extent.channels;
  return {in(x, extent),
          in(moments, 3 * channels, Content::moments),
          in(scale, channels, Content::scale),
          in(shift, channels, Content::offset),
          out(y, extent),
          out(mean_update, channels + 1, Content::gradient),
          out(variance_update, channels + 1, Content::gradient)};
}

void Normalize::backward(Backward& pass, ValueId dy) {
  const bool synchronised = pass.maker_of<Exchange>(moments) != nullptr;
  const bool of_batch = synchronised || pass.maker_of<Moments>(moments) != nullptr;
  const ValueId dscale = pass.gradient_of(scale), dshift = pass.gradient_of(shift);
  ValueId sums = no_value;
  if (of_batch || dscale != no_value || dshift != no_value) {
    sums = pass.builder.apply(NormalizeSums{extent, eps, dy, x, moments, new_value, dscale, dshift});
  }
  if (synchronised && pass.needs(x)) pass.builder.apply(Exchange{Exchange::Merge::sum, sums});
  pass.give(x, NormalizeGradient{extent, eps, dy, x, moments, scale, of_batch ? sums : no_value});
}

void Normalize::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(batch_norm_launch(context, extent.count() + 1, "normalize_batch",
                               {Tensor{x}, Tensor{moments}, Tensor{scale}, Tensor{shift}, Tensor{y},
                                Tensor{mean_update}, Tensor{variance_update}, Tensor{context.graph.state},
                                plain::as_long(extent.count()), extent.channels, plain::as_real(context, eps)}));
}

Operands NormalizeSums::operands() const {
  const int64_t channels = extent.channels;
  return {in(dy, extent),
          in(x, extent),
          in(moments, 3 * channels, Content::moments),
          out(sums, 2 * channels, Content::sums),
          out(dscale, channels, Content::gradient),
          out(dshift, channels, Content::gradient)};
}

void NormalizeSums::plain(Recipe& recipe, const KernelContext& context) const {
  const int64_t channels = extent.channels;
  const plain::Slicing slicing = plain::slice_rows(extent.rows(), channels);
  const Scratch partials = plain::real_scratch(recipe, context, slicing.slices * 2 * channels);
  recipe.add(
      batch_norm_launch(context, slicing.slices * channels, "slice_gradient_sums",
                        Arguments{Tensor{dy}, Tensor{x}, Tensor{moments}, partials, plain::as_real(context, eps)} +
                            plain::slice_arguments(context, extent, slicing)));
  plain::append_slice_sum(recipe, context,
                          {partials, slicing.slices, 2 * channels, Tensor{sums}, channels, Tensor{dshift}, dscale});
}

Operands NormalizeGradient::operands() const {
  const int64_t channels = extent.channels;
  return {in(dy, extent),
          in(x, extent),
          in(moments, 3 * channels, Content::moments),
          in(scale, channels, Content::scale),
          in(sums, 2 * channels, Content::sums),
          out(dx, extent)};
}

void NormalizeGradient::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(batch_norm_launch(context, extent.count(), "batch_gradient",
                               {Tensor{dy}, Tensor{x}, Tensor{moments}, Tensor{scale}, Tensor{sums}, Tensor{dx},
                                plain::as_long(extent.count()), extent.channels, plain::as_real(context, eps)}));
}

Operands Exchange::operands() const {
  const Content content = merge == Merge::moments ? Content::moments : Content::sums;
  return {in(value, 0, content), out(value, 0, content)};
}

Operands FoldNormalization::operands() const {
  return {in(weight, channels * filter_size, Content::weight),
          in(bias, channels, Content::offset),
          in(running_mean, channels, Content::offset),
          in(running_variance, channels, Content::variance),
          in(scale, channels, Content::scale),
          in(shift, channels, Content::offset),
          out(folded_weight, channels * filter_size, Content::weight),
          out(folded_bias, channels, Content::offset)};
}

std::string FoldNormalization::describe() const {
  return fmt::format("fold_normalization {}x{}{}", channels, filter_size, note(bias, "bias"));
}

void FoldNormalization::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(batch_norm_launch(context, channels * filter_size, "fold_normalization",
                               {Tensor{weight}, Tensor{bias}, Tensor{running_mean}, Tensor{running_variance},
                                Tensor{scale}, Tensor{shift}, Tensor{folded_weight}, Tensor{folded_bias}, channels,
                                plain::as_long(filter_size), plain::as_real(context, eps)}));
}

}  // namespace convoy::ir
