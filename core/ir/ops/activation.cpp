#include "core/ir/ops/activation.hpp"

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {
namespace {

std::string function_name(Activation function) {
  constexpr const char* names[] = {"relu", "relu6", "leaky_relu",   "sigmoid",   "tanh",
                                   "silu", "gelu",  "hard_sigmoid", "hard_swish"};
  return names[static_cast<int>(function)];
}

}  // namespace

std::string Activate::describe() const { return function_name(function) + " " + text_of(extent) + note(mask, "mask"); }

void Activate::backward(Backward& pass, ValueId dy) {
  const ValueId saved = mask != no_value ? no_value : gradient_needs_input(function) ? x : y;
  pass.give(x, ActivateGradient{function, extent, dy, saved, new_value, mask});
}

void Activate::plain(Recipe& recipe, const KernelContext& context) const {
  plain::append_elementwise(recipe, context, extent.count(), "apply_activation", {Tensor{x}, Tensor{y}, Tensor{mask}},
                            {static_cast<int32_t>(function)});
}

std::string ActivateGradient::describe() const {
  return function_name(function) + "_gradient " + text_of(extent) + note(mask, "mask");
}

void ActivateGradient::plain(Recipe& recipe, const KernelContext& context) const {
  plain::append_elementwise(recipe, context, extent.count(), "activation_gradient",
                            {Tensor{dy}, Tensor{saved}, Tensor{mask}, Tensor{dx}}, {static_cast<int32_t>(function)});
}

}  // namespace convoy::ir
