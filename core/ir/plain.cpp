#include "core/ir/plain.hpp"

#include <algorithm>
#include <bit>

#include "core/ir/step_state.hpp"

namespace convoy::ir::plain {

Argument as_real(const KernelContext& context, double value) {
  if (context.graph.real_type() == base::DType::f64) return value;
  return static_cast<float>(value);
}

Arguments window_arguments(const Extent& input, const Extent& output, const Window& window) {
  return {input.samples,   input.height,    input.width,     input.channels,    output.height,
          output.width,    output.channels, window.height,   window.width,      window.stride_h,
          window.stride_w, window.pad_top,  window.pad_left, window.dilation_h, window.dilation_w};
}

Scratch real_scratch(Recipe& recipe, const KernelContext& context, int64_t count) {
  return recipe.scratch(static_cast<size_t>(count) * base::size_of(context.graph.real_type()));
}

KernelLaunch launch_over(int64_t items, runtime::ProgramSource source, std::string kernel, Arguments arguments,
                         int items_per_group) {
  source.define("GROUP_SIZE", items_per_group);
  const auto groups = static_cast<size_t>(base::ceil_div(items, items_per_group));
  return {std::move(source), std::move(kernel), std::move(arguments),
          runtime::Grid{{groups, 1, 1}, {static_cast<size_t>(items_per_group), 1, 1}}};
}

void append_elementwise(Recipe& recipe, const KernelContext& context, int64_t count, const char* kernel,
                        const Arguments& memory, const Arguments& last) {
  recipe.add(
      launch_over(count, context.source("plain/elementwise.cl"), kernel, memory + Arguments{as_long(count)} + last));
}

// On a GPU, rows take larger groups than the other reference kernels, and a small problem takes one group and so one
// launch: the losses have no faster variant.
RowTeams::RowTeams(const runtime::Abilities& device, int64_t row_count, int row_width)
    : rows(row_count), width(row_width) {
  if (device.kind == runtime::DeviceKind::cpu) return;
  constexpr int most_per_lane = 32, usual_per_lane = 4;
  group = device.power_of_two_group(256);
  // So many rows fill the device by themselves, and a team would spend its time on barriers.
  if (rows >= 1 << 16 && width <= most_per_lane) return;
  const auto usual = static_cast<int>(std::bit_ceil(static_cast<unsigned>(base::ceil_div(width, usual_per_lane))));
  const auto in_one_group = static_cast<int>(std::bit_floor(static_cast<unsigned>(group / rows)));
  lanes = std::min(usual, in_one_group * most_per_lane >= width ? in_one_group : group);
}

KernelLaunch RowTeams::launch(runtime::ProgramSource source, const char* kernel, const Arguments& first) const {
  return launch_over(rows * lanes, std::move(source), kernel, first + Arguments{width, lanes}, group);
}

Slicing slice_rows(int64_t rows, int64_t columns, int64_t least_rows) {
  constexpr int64_t enough_items = 1 << 18, most_slices = 2048;
  const int64_t wanted = std::clamp<int64_t>(enough_items / columns, 1, most_slices);
  const int64_t each = std::max(base::ceil_div(rows, wanted), least_rows);
  return {base::ceil_div(rows, each), each};
}

Arguments slice_arguments(const KernelContext& context, const Extent& extent, const Slicing& slicing) {
  return {Tensor{context.graph.state}, as_long(extent.pixels()), extent.channels, static_cast<int32_t>(slicing.slices),
          as_long(slicing.rows)};
}

// More lanes shorten each one's chain of loads, but leave fewer neighbouring columns to coalesce.
int lanes_for(int64_t slices, int64_t columns) {
  constexpr int64_t least_per_lane = 4, enough_items = 1 << 17;
  const int64_t useful = std::min(slices / least_per_lane, enough_items / columns);
  return static_cast<int>(std::bit_floor(static_cast<uint64_t>(std::clamp<int64_t>(useful, 1, group_size))));
}

void append_slice_sum(Recipe& recipe, const KernelContext& context, const SliceSum& sum) {
  const int lanes = lanes_for(sum.slices, sum.columns);
  recipe.add(launch_over(sum.columns * lanes, context.source("plain/columns.cl"), "sum_slices",
                         {sum.partials, sum.whole, sum.head, Tensor{sum.tail}, static_cast<int32_t>(sum.slices),
                          as_long(sum.columns), as_long(sum.head_columns), lanes}));
}

void append_with_totals(Recipe& recipe, const KernelContext& context, int64_t groups, ValueId totals,
                        const std::function<KernelLaunch(const Argument&)>& launch) {
  if (groups == 1) return recipe.add(launch(Tensor{totals}));
  const Scratch partials = real_scratch(recipe, context, groups * total_count);
  recipe.add(launch(partials));
  append_slice_sum(recipe, context, {partials, groups, total_count, Tensor{totals}});
}

}  // namespace convoy::ir::plain
