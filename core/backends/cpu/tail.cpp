#include "core/backends/cpu/tail.hpp"

namespace convoy::backends::cpu {

Arguments Tail::arguments() const { return {Tensor{addend}, Tensor{saved}, function_code()}; }

runtime::ProgramSource Tail::added_to(runtime::ProgramSource source) const {
  if (function && *function > Activation::leaky_relu) source.define("SMOOTH_FUNCTION", static_cast<int>(*function));
  return source;
}

Tail find_tail(const Site& site, size_t first, ValueId value) {
  Tail tail{.result = value, .end = first};
  // Whether the next op can take the result so far as `operand`. A result that stays in registers has no other use.
  const auto takes = [&](ValueId operand, ValueId other) {
    return operand == tail.result && (tail.end == 0 || (other != operand && !site.escapes(operand, tail.end + 1)));
  };
  if (const auto* add = site.op<Add>(tail.end); add && (takes(add->a, add->b) || takes(add->b, add->a))) {
    tail.addend = add->a == tail.result ? add->b : add->a;
    tail.result = add->y;
    ++tail.end;
  }
  if (const auto* op = site.op<Activate>(tail.end); op && op->mask == no_value && takes(op->x, no_value)) {
    tail.function = op->function;
    tail.result = op->y;
    ++tail.end;
  } else if (const auto* back = site.op<ActivateGradient>(tail.end);
             back && back->mask == no_value && takes(back->dy, back->saved)) {
    tail.function = back->function;
    tail.saved = back->saved;
    tail.result = back->dx;
    ++tail.end;
  }
  return tail;
}

}  // namespace convoy::backends::cpu
