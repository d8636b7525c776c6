#include "core/backends/plain/launch.hpp"

#include <algorithm>

namespace convoy::backends::plain {

Argument as_real(const Site& site, double value) {
  if (site.graph.real_type() == base::DType::f64) return value;
  return static_cast<float>(value);
}

Arguments window_arguments(const Extent& input, const Extent& output, const Window& window) {
  return {input.samples,   input.height,    input.width,     input.channels,    output.height,
          output.width,    output.channels, window.height,   window.width,      window.stride_h,
          window.stride_w, window.pad_top,  window.pad_left, window.dilation_h, window.dilation_w};
}

Scratch real_scratch(Recipe& recipe, const Site& site, int64_t count) {
  return recipe.scratch(static_cast<size_t>(count) * base::size_of(site.graph.real_type()));
}

KernelLaunch launch_over(int64_t items, runtime::ProgramSource source, std::string kernel, Arguments arguments,
                         int items_per_group) {
  source.define("GROUP_SIZE", items_per_group);
  const auto groups = static_cast<size_t>(base::ceil_div(items, items_per_group));
  return {std::move(source), std::move(kernel), std::move(arguments),
          runtime::Grid{{groups, 1, 1}, {static_cast<size_t>(items_per_group), 1, 1}}};
}

Slicing slice_rows(int64_t rows, int64_t columns, int64_t least_rows) {
  constexpr int64_t enough_items = 1 << 18, most_slices = 2048;
  const int64_t wanted = std::clamp<int64_t>(enough_items / columns, 1, most_slices);
  const int64_t each = std::max(base::ceil_div(rows, wanted), least_rows);
  return {base::ceil_div(rows, each), each};
}

Arguments slice_arguments(const Site& site, const Extent& extent, const Slicing& slicing) {
  return {Tensor{site.graph.state}, as_long(extent.pixels()), extent.channels, static_cast<int32_t>(slicing.slices),
          as_long(slicing.rows)};
}

}  // namespace convoy::backends::plain
