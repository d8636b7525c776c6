#include "core/gradcheck/held_kinks.hpp"

#include <fmt/core.h>

#include <optional>

#include "core/layers/signal.hpp"

namespace convoy::gradcheck {
namespace {

struct Kink {
  std::string kernel, defines;
  ops::ValueId x, y;
};

std::string extent_defines(const std::string& name, const ops::Extent& extent) {
  return layers::shape_defines(name, {extent.channels, extent.height, extent.width});
}

std::optional<Kink> kink_of(const ops::Op& op) {
  if (const auto* pool = op.as<ops::Pool>(); pool != nullptr && pool->shape.kind == ops::PoolKind::max) {
    const ops::Window& window = pool->shape.window;
    const std::string defines = fmt::format(
        "{}{}#define WINDOW (int2)({}, {})\n#define STRIDE (int2)({}, {})\n#define PADDING (int2)({}, {})\n",
        extent_defines("INPUT", pool->shape.input), extent_defines("OUTPUT", pool->shape.output), window.width,
        window.height, window.stride_w, window.stride_h, window.pad_left, window.pad_top);
    return Kink{"held_max_pool", defines, pool->x, pool->y};
  }
  const auto* activate = op.as<ops::Activate>();
  if (activate == nullptr) return {};
  switch (activate->function) {
    case ops::Activation::relu:
      return Kink{"held_relu", "", activate->x, activate->y};
    case ops::Activation::relu6:
      return Kink{"held_relu6", "", activate->x, activate->y};
    case ops::Activation::leaky_relu:
      return Kink{"held_leaky_relu", "", activate->x, activate->y};
    default:
      return {};
  }
}

}  // namespace

HeldKinks hold_kinks(ops::Graph graph) {
  HeldKinks graphs{graph, std::move(graph)};
  ops::Graph& held = graphs.held;
  held.ops.resize(held.first_backward_op + 1);
  for (ops::Op& op : held.ops) {
    const std::optional<Kink> kink = kink_of(op);
    if (!kink) continue;
    ops::Value& input = graphs.original.values[kink->x];
    input.storage = ops::Storage::kept;
    const ops::ValueId anchor = held.add(input);
    graphs.anchors.emplace_back(kink->x, anchor);
    const std::string source = fmt::format("#define STORAGE_F64 {:d}\n{}#include \"gradcheck/held_kinks.cl\"\n",
                                           held.storage_type == base::DType::f64, kink->defines);
    op.what = ops::Custom{"held_kinks", source, kink->kernel, held.values[kink->y].count, {kink->x, anchor}, {kink->y}};
  }
  return graphs;
}

}  // namespace convoy::gradcheck
