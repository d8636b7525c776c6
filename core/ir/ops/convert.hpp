#pragma once

#include "core/ir/op.hpp"

namespace convoy::ir {

// A copy between any two float types that may change the layout on the way.
struct Convert {
  enum class Order { keep, to_nchw, to_nhwc } order;
  Extent extent;
  ValueId x, y = new_value;

  static constexpr auto plain_name = "plain_convert";
  Operands operands() const { return {in(x, extent), out(y, extent)}; }
  std::string describe() const;
  void backward(Backward& pass, ValueId dy);
  void plain(Recipe& recipe, const KernelContext& context) const;
};

}  // namespace convoy::ir
