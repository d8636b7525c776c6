#include "core/backends/cpu/launch.hpp"

#include <algorithm>

namespace convoy::backends::cpu {

bool can_run(const Site& site, size_t index) {
  const bool loads_type = site.graph.storage_type == base::DType::f32 || site.graph.storage_type == base::DType::bf16;
  if (site.target.device.kind != runtime::DeviceKind::cpu || !loads_type) return false;
  const auto indexable = [&](ValueId id) { return site.value(id).count < most_elements; };
  return std::ranges::all_of(inputs_of(site.ops[index]), indexable) &&
         std::ranges::all_of(outputs_of(site.ops[index]), indexable);
}

int vector_width(const KernelContext& context) {
  const int native = context.device.vector_width;
  return native >= 16 ? 16 : native >= 8 ? 8 : 4;
}

int planned_cores(const Site& site) {
  constexpr int cores_if_deterministic = 16;
  return site.target.deterministic ? cores_if_deterministic : std::max(site.target.device.compute_units, 1);
}

int wanted_items(const Site& site) {
  constexpr int items_per_core = 4, least_cores = 4;
  return items_per_core * std::max(planned_cores(site), least_cores);
}

runtime::ProgramSource program(const KernelContext& context, const std::string& file) {
  return context.source("cpu/" + file).define("WIDTH", vector_width(context)).define("STRIP", strip_channels);
}

void add_launch(Recipe& recipe, runtime::ProgramSource source, std::string kernel, std::array<int64_t, 3> items,
                std::initializer_list<Arguments> lists) {
  KernelLaunch launch{.source = std::move(source), .kernel = std::move(kernel)};
  for (const Arguments& list : lists) launch.arguments = launch.arguments + list;
  std::ranges::copy(items, launch.grid.groups.begin());
  recipe.launches.emplace_back(std::move(launch));
}

Scratch float_scratch(Recipe& recipe, int64_t count) {
  return recipe.scratch(static_cast<size_t>(count) * sizeof(float));
}

Scratch storage_scratch(Recipe& recipe, const Site& site, int64_t count) {
  return recipe.scratch(static_cast<size_t>(count) * base::size_of(site.graph.storage_type));
}

int64_t room_for(const Site& site, int64_t floats) {
  const uint64_t most_floats = std::min<uint64_t>(site.target.device.max_allocation / sizeof(float), most_elements);
  return static_cast<int64_t>(most_floats) / floats;
}

bool scratch_fits(const Site& site, const Recipe& recipe) {
  return std::ranges::all_of(recipe.scratch_bytes, [&](size_t bytes) {
    return room_for(site, static_cast<int64_t>(bytes / sizeof(float))) > 0;
  });
}

Arguments axis_arguments(const Extent& source, const Extent& destination, const Window& window) {
  return {source.height, destination.height, window.height, window.stride_h, window.pad_top,  window.dilation_h,
          source.width,  destination.width,  window.width,  window.stride_w, window.pad_left, window.dilation_w};
}

}  // namespace convoy::backends::cpu
