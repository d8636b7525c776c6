#include "core/backends/streaming/view_code.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace convoy::backends::streaming {
namespace {

// `step` is the axis's stride among the picked elements.
struct SteppedAxis {
  int64_t size, stride, step;
};

// Innermost first.
std::vector<SteppedAxis> stepped_axes(const ir::View& view) {
  const std::vector<ir::View::Axis> axes = view.simplified().axes;
  std::vector<SteppedAxis> stepped;
  int64_t step = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); step *= axis++->size) {
    stepped.push_back({axis->size, axis->stride, step});
  }
  return stepped;
}

bool moves_whole_pieces(const ir::ViewShape& shape, int width) {
  const std::vector<SteppedAxis> axes = stepped_axes(shape.view);
  const auto is_aligned = [&](const SteppedAxis& axis) {
    return axis.step == 1 ? axis.stride == 1 && axis.size % width == 0 : axis.stride % width == 0;
  };
  return !axes.empty() && std::ranges::all_of(axes, is_aligned) && shape.view.offset % width == 0 &&
         shape.input.pixels() * shape.input.channels % width == 0;
}

}  // namespace

ViewCode gather_code(const ir::ViewShape& shape, int width) {
  std::string place = std::to_string(shape.view.offset);
  for (const SteppedAxis& axis : stepped_axes(shape.view)) {
    place += fmt::format(" + e / {} % {} * {}", axis.step, axis.size, axis.stride);
  }
  return {"true", place, moves_whole_pieces(shape, width)};
}

ViewCode scatter_code(const ir::ViewShape& shape, int width) {
  std::vector<SteppedAxis> axes = stepped_axes(shape.view);
  std::ranges::stable_sort(axes, std::greater<>(), &SteppedAxis::stride);
  std::string rest = fmt::format("(e - {})", shape.view.offset), place = "0";
  std::string picked = fmt::format("e >= {}", shape.view.offset);
  for (const SteppedAxis& axis : axes) {
    picked += fmt::format(" && {} / {} < {}", rest, axis.stride, axis.size);
    place += fmt::format(" + {} / {} * {}", rest, axis.stride, axis.step);
    rest += fmt::format(" % {}", axis.stride);
  }
  return {fmt::format("{} && {} == 0", picked, rest), place, moves_whole_pieces(shape, width)};
}

}  // namespace convoy::backends::streaming
