#include "core/ir/ops/view.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {
namespace {

int64_t sample_size(const Extent& extent) { return extent.pixels() * extent.channels; }

std::string view_text(const ViewShape& shape) {
  std::string text = fmt::format("{}{} at {}", shape.shared ? "shared " : "", text_of(shape.input), shape.view.offset);
  for (const View::Axis& axis : shape.view.simplified().axes) text += fmt::format(" {}/{}", axis.size, axis.stride);
  return text;
}

// An axis of kernels/plain/view.cl. `step` is its stride among the picked elements.
struct KernelAxis {
  int64_t size, stride, step;
};

std::vector<KernelAxis> kernel_axes(const View& view) {
  std::vector<KernelAxis> axes;
  for (const View::Axis& axis : view.simplified().axes) {
    for (KernelAxis& outer : axes) outer.step *= axis.size;
    axes.push_back({axis.size, axis.stride, 1});
  }
  if (axes.empty()) axes.push_back({1, 0, 1});
  return axes;
}

KernelLaunch view_launch(const KernelContext& context, const ViewShape& shape, const std::vector<KernelAxis>& axes,
                         int64_t count, const char* kernel, const Arguments& memory) {
  Arguments arguments =
      memory + Arguments{plain::as_long(count), static_cast<int32_t>(sample_size(shape.input)),
                         static_cast<int32_t>(sample_size(shape.output)), static_cast<int32_t>(shape.view.offset)};
  for (size_t i = 0; i < View::most_axes; ++i) {
    const KernelAxis axis = i < axes.size() ? axes[i] : KernelAxis{};
    for (const int64_t number : {axis.size, axis.stride, axis.step})
      arguments.emplace_back(static_cast<int32_t>(number));
  }
  return plain::launch_over(
      count, context.source("plain/view.cl").define("AXES", std::ssize(axes)).define("SHARED", shape.shared), kernel,
      std::move(arguments));
}

}  // namespace

View View::simplified() const {
  View result{offset};
  for (const Axis& axis : axes) {
    if (axis.size == 1) continue;
    if (!result.axes.empty() && result.axes.back().stride == axis.size * axis.stride) {
      result.axes.back() = {result.axes.back().size * axis.size, axis.stride};
    } else {
      result.axes.push_back(axis);
    }
  }
  return result;
}

ViewShape broadcast_shape(const Extent& from, const Extent& to, bool shared) {
  const auto axis = [](int own, int size, int64_t stride) { return View::Axis{size, own == 1 ? 0 : stride}; };
  return {from,
          to,
          {.axes = {axis(from.height, to.height, int64_t{from.width} * from.channels),
                    axis(from.width, to.width, from.channels), axis(from.channels, to.channels, 1)}},
          shared};
}

Operands Gather::operands() const {
  return {shape.shared ? in(x, sample_size(shape.input), Content::scale) : in(x, shape.input), out(y, shape.output)};
}

std::string Gather::describe() const { return "gather " + view_text(shape); }

void Gather::backward(Backward& pass, ValueId dy) {
  if (shape.shared) {
    pass.builder.apply(Scatter{shape, dy, pass.gradient_of(x)});
  } else {
    pass.give(x, Scatter{shape, dy});
  }
}

void Gather::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(
      view_launch(context, shape, kernel_axes(shape.view), shape.output.count(), "gather", {Tensor{x}, Tensor{y}}));
}

Operands Scatter::operands() const {
  return {in(y, shape.output),
          shape.shared ? out(x, sample_size(shape.input), Content::gradient) : out(x, shape.input)};
}

std::string Scatter::describe() const { return "scatter " + view_text(shape); }

void Scatter::backward(Backward& pass, ValueId dx) { pass.give(y, Gather{shape, dx}); }

void Scatter::plain(Recipe& recipe, const KernelContext& context) const {
  std::vector<KernelAxis> axes = kernel_axes(shape.view);
  std::ranges::stable_sort(axes, std::greater<>(), &KernelAxis::stride);
  const int64_t count = shape.input.count();
  const Scratch each_sample = shape.shared ? plain::real_scratch(recipe, context, count) : Scratch{};
  recipe.add(view_launch(context, shape, axes, count, "scatter",
                         {Tensor{y}, shape.shared ? Argument{each_sample} : Tensor{x}, Tensor{context.graph.state}}));
  if (!shape.shared) return;
  plain::append_slice_sum(recipe, context, {each_sample, shape.input.samples, sample_size(shape.input), Tensor{x}});
}

}  // namespace convoy::ir
