#include "core/backends/plain/launch.hpp"
#include "core/backends/plain/recipes.hpp"

namespace convoy::backends::plain {
namespace {

constexpr const char* elementwise_file = "plain/elementwise.cl";

void append_each(Recipe& recipe, const Site& site, int64_t count, const char* kernel, const Arguments& memory,
                 const Arguments& last = {}) {
  recipe.launches.emplace_back(
      launch_over(count, site.source(elementwise_file), kernel, memory + Arguments{as_long(count)} + last));
}

}  // namespace

void append(Recipe& recipe, const Site& site, const Activate& op) {
  append_each(recipe, site, op.extent.count(), "apply_activation", {Tensor{op.x}, Tensor{op.y}, Tensor{op.mask}},
              {static_cast<int32_t>(op.function)});
}

void append(Recipe& recipe, const Site& site, const ActivateGradient& op) {
  append_each(recipe, site, op.extent.count(), "activation_gradient",
              {Tensor{op.dy}, Tensor{op.saved}, Tensor{op.mask}, Tensor{op.dx}}, {static_cast<int32_t>(op.function)});
}

void append(Recipe& recipe, const Site& site, const Add& op) {
  append_each(recipe, site, op.extent.count(), "add", {Tensor{op.a}, Tensor{op.b}, Tensor{op.y}});
}

void append(Recipe& recipe, const Site& site, const Dropout& op) {
  append_each(recipe, site, op.extent.count(), "dropout", {Tensor{op.x}, Tensor{op.y}, Tensor{site.graph.state}},
              {as_long(op.extent.pixels() * op.extent.channels), op.stream, static_cast<float>(op.rate),
               as_real(site, op.rate < 1 ? 1 / (1 - op.rate) : 0)});
}

void append(Recipe& recipe, const Site& site, const SliceChannels& op) {
  const int channels = op.extent.channels;
  append_each(recipe, site, op.extent.count(), "copy_channels", {Tensor{op.whole}, Tensor{op.part}},
              {channels, op.whole_channels, op.first, channels, 0});
}

void append(Recipe& recipe, const Site& site, const JoinChannels& op) {
  int first = 0;
  for (size_t part = 0; part < op.parts.size(); ++part) {
    const int channels = op.part_channels[part];
    append_each(recipe, site, op.extent.rows() * channels, "copy_channels", {Tensor{op.parts[part]}, Tensor{op.whole}},
                {channels, channels, 0, op.extent.channels, first});
    first += channels;
  }
}

void append(Recipe& recipe, const Site& site, const Convert& op) {
  const auto x_bytes = static_cast<int32_t>(base::size_of(site.value(op.x).type));
  const auto y_bytes = static_cast<int32_t>(base::size_of(site.value(op.y).type));
  runtime::ProgramSource source = site.source(elementwise_file);
  if (x_bytes == 8 || y_bytes == 8) source.define("STORAGE_BF16", 0).define("STORAGE_F64");
  int64_t rows = op.extent.pixels(), columns = op.extent.channels;
  if (op.order == Convert::Order::to_nchw) std::swap(rows, columns);
  if (op.order == Convert::Order::keep) rows = columns = 1;
  recipe.launches.emplace_back(launch_over(
      op.extent.count(), source, "convert_floats",
      {Tensor{op.x}, Tensor{op.y}, as_long(op.extent.count()), as_long(rows), as_long(columns), x_bytes, y_bytes}));
}

void append(Recipe& recipe, const Site& site, const Custom& op) {
  Arguments arguments;
  for (const ValueId input : op.inputs) arguments.emplace_back(Tensor{input});
  for (const ValueId output : op.outputs) arguments.emplace_back(Tensor{output});
  arguments.emplace_back(Tensor{site.graph.state});
  // The grid is exact, so a user's kernel needs no bounds check.
  const auto items = static_cast<size_t>(op.work_items);
  size_t size = group_size;
  while (items % size != 0) --size;
  recipe.launches.emplace_back(KernelLaunch{
      {.file = op.label, .text = op.source}, op.kernel, std::move(arguments), {{items / size, 1, 1}, {size, 1, 1}}});
}

}  // namespace convoy::backends::plain
