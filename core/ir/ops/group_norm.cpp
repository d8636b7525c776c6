#include "core/ir/ops/group_norm.hpp"

#include <fmt/core.h>

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {
namespace {

constexpr const char* group_norm_file = "plain/group_norm.cl";

Extent group_moments_of(const Extent& extent, int groups) {
  return {.samples = extent.samples, .channels = 2 * groups};
}

KernelLaunch launch_per_group(const KernelContext& context, const Extent& extent, int groups, double eps,
                              const char* kernel, const Arguments& memory) {
  return plain::launch_over(
      int64_t{extent.samples} * groups * plain::group_size, context.source(group_norm_file), kernel,
      memory + Arguments{plain::as_long(extent.pixels()), extent.channels, groups, plain::as_real(context, eps)});
}

}  // namespace

Operands GroupNormalize::operands() const {
  return {in(x, extent), in(scale, extent.channels, Content::scale), in(shift, extent.channels, Content::offset),
          out(y, extent), out(moments, group_moments_of(extent, groups), Content::group_moments)};
}

std::string GroupNormalize::describe() const {
  return fmt::format("group_normalize {} groups {}", text_of(extent), groups);
}

void GroupNormalize::backward(Backward& pass, ValueId dy) {
  const ValueId dx = pass.needs(x) ? new_value : no_value;
  pass.give(x, pass.builder.apply(GroupNormalizeGradient{extent, groups, eps, dy, x, moments, scale, dx,
                                                         pass.gradient_of(scale), pass.gradient_of(shift)}));
}

void GroupNormalize::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(launch_per_group(context, extent, groups, eps, "normalize_groups",
                              {Tensor{x}, Tensor{scale}, Tensor{shift}, Tensor{y}, Tensor{moments}}));
}

Operands GroupNormalizeGradient::operands() const {
  return {in(dy, extent),
          in(x, extent),
          in(moments, group_moments_of(extent, groups), Content::group_moments),
          in(scale, extent.channels, Content::scale),
          out(dx, extent),
          out(dscale, extent.channels, Content::gradient),
          out(dshift, extent.channels, Content::gradient)};
}

std::string GroupNormalizeGradient::describe() const {
  return fmt::format("group_normalize_gradient {} groups {}", text_of(extent), groups) + note(dx, "dx") +
         note(dscale, "dscale") + note(dshift, "dshift");
}

void GroupNormalizeGradient::plain(Recipe& recipe, const KernelContext& context) const {
  const Arguments inputs{Tensor{dy}, Tensor{x}, Tensor{moments}};
  if (dx != no_value) {
    recipe.add(launch_per_group(context, extent, groups, eps, "group_gradient",
                                inputs + Arguments{Tensor{scale}, Tensor{dx}}));
  }
  if (dscale == no_value && dshift == no_value) return;
  const int64_t channels = extent.channels;
  const plain::Slicing slicing = plain::slice_rows(extent.rows(), channels);
  const Scratch partials = plain::real_scratch(recipe, context, slicing.slices * 2 * channels);
  recipe.add(plain::launch_over(slicing.slices * channels, context.source(group_norm_file), "slice_group_sums",
                                inputs + Arguments{partials, groups, plain::as_real(context, eps)} +
                                    plain::slice_arguments(context, extent, slicing)));
  plain::append_slice_sum(recipe, context,
                          {partials, slicing.slices, 2 * channels, Tensor{}, channels, Tensor{dshift}, dscale});
}

}  // namespace convoy::ir
