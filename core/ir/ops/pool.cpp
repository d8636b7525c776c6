#include "core/ir/ops/pool.hpp"

#include <fmt/core.h>

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {
namespace {

std::string pool_text(std::string_view suffix, const PoolShape& s) {
  return fmt::format("{}_pool{} {} -> {}x{} {}", s.kind == PoolKind::max ? "max" : "average", suffix, text_of(s.input),
                     s.output.height, s.output.width, text_of(s.window));
}

KernelLaunch pool_launch(const KernelContext& context, const PoolShape& shape, int64_t items, const char* kernel,
                         const Arguments& memory) {
  return plain::launch_over(items, context.source("plain/pool.cl"), kernel,
                            memory + plain::window_arguments(shape.input, shape.output, shape.window) +
                                Arguments{int32_t{shape.kind == PoolKind::max}});
}

}  // namespace

Operands Pool::operands() const {
  return {in(x, shape.input), in(source, shape.input), out(y, shape.output), out(choice, shape.output, Content::choice),
          out(picked, shape.output)};
}

std::string Pool::describe() const { return pool_text("", shape) + note(choice, "choice") + note(picked, "picked"); }

void Pool::backward(Backward& pass, ValueId dy) {
  if (shape.kind == PoolKind::max && choice == no_value) {
    choice = pass.builder.per_sample(shape.window.taps() > 256 ? base::DType::i32 : base::DType::u8,
                                     shape.output.pixels() * shape.output.channels);
  }
  pass.give(x, PoolGradient{shape, dy, choice});
}

void Pool::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(pool_launch(context, shape, shape.output.count(), "pool",
                         {Tensor{x}, Tensor{y}, Tensor{choice}, Tensor{source}, Tensor{picked}}));
}

Operands PoolGradient::operands() const {
  return {in(dy, shape.output), in(choice, shape.output, Content::choice), out(dx, shape.input)};
}

std::string PoolGradient::describe() const { return pool_text("_gradient", shape); }

void PoolGradient::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(
      pool_launch(context, shape, shape.input.count(), "pool_gradient", {Tensor{dy}, Tensor{choice}, Tensor{dx}}));
}

}  // namespace convoy::ir
