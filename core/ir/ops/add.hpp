#pragma once

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {

struct Add {
  Extent extent;
  ValueId a, b, y = new_value;

  static constexpr auto plain_name = "plain_add";
  Operands operands() const { return {in(a, extent), in(b, extent), out(y, extent)}; }
  std::string describe() const { return "add " + text_of(extent); }
  void backward(Backward& pass, ValueId dy) {
    pass.give(a, dy);
    pass.give(b, dy);
  }
  void plain(Recipe& recipe, const KernelContext& context) const {
    plain::append_elementwise(recipe, context, extent.count(), "add", {Tensor{a}, Tensor{b}, Tensor{y}});
  }
};

}  // namespace convoy::ir
