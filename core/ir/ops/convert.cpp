#include "core/ir/ops/convert.hpp"

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {

std::string Convert::describe() const {
  constexpr const char* orders[] = {"", " to nchw", " to nhwc"};
  return "convert " + text_of(extent) + orders[static_cast<int>(order)];
}

void Convert::backward(Backward& pass, ValueId dy) {
  const Order back = order == Order::keep ? order : order == Order::to_nchw ? Order::to_nhwc : Order::to_nchw;
  const base::DType type = pass.builder.graph.values[x].type;
  pass.give(x, Convert{back, extent, dy, pass.builder.per_sample(type, extent.pixels() * extent.channels)});
}

void Convert::plain(Recipe& recipe, const KernelContext& context) const {
  const base::DType from = context.graph.values[x].type, to = context.graph.values[y].type;
  runtime::ProgramSource source = context.source("plain/elementwise.cl");
  if (from == base::DType::f64 || to == base::DType::f64)
    source.define("STORAGE_BF16", 0).define("STORAGE_F16", 0).define("STORAGE_F64");
  int64_t rows = extent.pixels(), columns = extent.channels;
  if (order == Order::to_nchw) std::swap(rows, columns);
  if (order == Order::keep) rows = columns = 1;
  recipe.add(plain::launch_over(extent.count(), source, "convert_floats",
                                {Tensor{x}, Tensor{y}, plain::as_long(extent.count()), plain::as_long(rows),
                                 plain::as_long(columns), static_cast<int32_t>(from), static_cast<int32_t>(to)}));
}

}  // namespace convoy::ir
