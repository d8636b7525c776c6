#include "core/plan/gradcheck/held_kinks.hpp"

#include <fmt/core.h>

#include <optional>

#include "core/ir/ops/activation.hpp"
#include "core/ir/ops/custom.hpp"
#include "core/ir/ops/pool.hpp"
#include "core/layers/tensor_info.hpp"

namespace convoy::gradcheck {
namespace {

struct Kink {
  std::string kernel, defines;
  ir::ValueId x, y;
};

std::string extent_defines(const std::string& name, const ir::Extent& extent) {
  return layers::shape_defines(name, {extent.channels, extent.height, extent.width});
}

std::optional<Kink> kink_of(const ir::Op& op) {
  if (const auto* pool = op.as<ir::Pool>(); pool != nullptr && pool->shape.kind == ir::PoolKind::max) {
    const ir::Window& window = pool->shape.window;
    const std::string defines = fmt::format(
        "{}{}#define WINDOW (int2)({}, {})\n#define STRIDE (int2)({}, {})\n#define PADDING (int2)({}, {})\n",
        extent_defines("INPUT", pool->shape.input), extent_defines("OUTPUT", pool->shape.output), window.width,
        window.height, window.stride_w, window.stride_h, window.pad_left, window.pad_top);
    return Kink{"held_max_pool", defines, pool->x, pool->y};
  }
  const auto* activate = op.as<ir::Activate>();
  if (activate == nullptr) return {};
  switch (activate->function) {
    case ir::Activation::relu:
      return Kink{"held_relu", "", activate->x, activate->y};
    case ir::Activation::relu6:
      return Kink{"held_relu6", "", activate->x, activate->y};
    case ir::Activation::leaky_relu:
      return Kink{"held_leaky_relu", "", activate->x, activate->y};
    case ir::Activation::hard_sigmoid:
      return Kink{"held_hard_sigmoid", "", activate->x, activate->y};
    case ir::Activation::hard_swish:
      return Kink{"held_hard_swish", "", activate->x, activate->y};
    default:
      return {};
  }
}

}  // namespace

HeldKinks hold_kinks(ir::Graph graph) {
  HeldKinks graphs{graph, std::move(graph)};
  ir::Graph& held = graphs.held;
  held.ops.erase(held.ops.begin() + static_cast<ptrdiff_t>(held.first_backward_op) + 1, held.ops.end());
  for (ir::Op& op : held.ops) {
    const std::optional<Kink> kink = kink_of(op);
    if (!kink) continue;
    ir::Value& input = graphs.original.values[kink->x];
    input.storage = ir::Storage::kept;
    const ir::ValueId anchor = held.add(input);
    graphs.anchors.emplace_back(kink->x, anchor);
    const std::string source = fmt::format("#define STORAGE_F64 {:d}\n{}#include \"check/held_kinks.cl\"\n",
                                           held.storage_type == base::DType::f64, kink->defines);
    op = {ir::Custom{"held_kinks", source, kink->kernel, held.values[kink->y].count, {kink->x, anchor}, {kink->y}},
          op.layer};
  }
  return graphs;
}

}  // namespace convoy::gradcheck
