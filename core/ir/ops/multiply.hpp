#pragma once

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {

struct Multiply {
  Extent extent;
  ValueId a, b, y = new_value;

  static constexpr auto plain_name = "plain_multiply";
  Operands operands() const { return {in(a, extent), in(b, extent), out(y, extent)}; }
  std::string describe() const { return "multiply " + text_of(extent); }
  void backward(Backward& pass, ValueId dy) {
    pass.give(a, Multiply{extent, dy, b});
    pass.give(b, Multiply{extent, dy, a});
  }
  void plain(Recipe& recipe, const KernelContext& context) const {
    plain::append_elementwise(recipe, context, extent.count(), "multiply", {Tensor{a}, Tensor{b}, Tensor{y}});
  }
};

}  // namespace convoy::ir
