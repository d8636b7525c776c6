#pragma once

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {

struct SoftmaxGradient {
  Extent extent;
  ValueId dy, y, dx = new_value;

  static constexpr auto plain_name = "plain_softmax_gradient";
  Operands operands() const { return {in(dy, extent), in(y, extent), out(dx, extent)}; }
  std::string describe() const { return "softmax_gradient " + text_of(extent); }
  void plain(Recipe& recipe, const KernelContext& context) const {
    recipe.add(plain::RowTeams(context.device, extent.rows(), extent.channels)
                   .launch(context.source("plain/softmax.cl"), "softmax_gradient",
                           {Tensor{dy}, Tensor{y}, Tensor{dx}, plain::as_long(extent.rows())}));
  }
};

// Over channels.
struct Softmax {
  Extent extent;
  ValueId x, y = new_value;

  static constexpr auto plain_name = "plain_softmax";
  Operands operands() const { return {in(x, extent), out(y, extent)}; }
  std::string describe() const { return "softmax " + text_of(extent); }
  void backward(Backward& pass, ValueId dy) { pass.give(x, SoftmaxGradient{extent, dy, y}); }
  void plain(Recipe& recipe, const KernelContext& context) const {
    recipe.add(plain::RowTeams(context.device, extent.rows(), extent.channels)
                   .launch(context.source("plain/softmax.cl"), "softmax",
                           {Tensor{x}, Tensor{y}, plain::as_long(extent.rows())}));
  }
};

}  // namespace convoy::ir
