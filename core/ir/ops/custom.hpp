#pragma once

#include <functional>

#include "core/ir/op.hpp"

namespace convoy::ir {

// A user's kernel over `work_items` items. Its arguments are the inputs, the outputs and the StepState, in that order.
struct Custom {
  std::string label, source, kernel;
  int64_t work_items;
  std::vector<ValueId> inputs, outputs;
  std::function<void(Backward& pass, ValueId dy)> gradient_rule;

  static constexpr auto plain_name = "plain_custom";
  Operands operands() const;
  std::string describe() const;
  void backward(Backward& pass, ValueId dy) { gradient_rule(pass, dy); }
  void plain(Recipe& recipe, const KernelContext& context) const;
};

}  // namespace convoy::ir
