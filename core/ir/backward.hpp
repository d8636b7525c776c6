#pragma once

#include "core/ir/builder.hpp"

namespace convoy::ir {

// Derives a backward pass from the ops that a builder holds, by each op's gradient rule. Where several ops read a
// value, their gradients are summed.
//
// It goes depth first, in the order that rules give their gradients. So one branch is finished before the next, and a
// sum directly follows the op that makes its later term, where a kernel can fuse the two.
class Backward {
 public:
  // Gradients are wanted for the trainable parameters, and for `inputs`.
  explicit Backward(Builder& onto, const std::vector<ValueId>& inputs = {});

  // Appends the ops that follow from `dy`, the gradient of `y`.
  void run(ValueId y, ValueId dy);
  ValueId gradient_of_input(ValueId input) const { return sums_[input]; }

  // The rest is for gradient rules. A rule gives a gradient once for each activation that it reads and that needs one.
  bool needs(ValueId x) const { return x != no_value && differentiable_[x]; }
  void give(ValueId x, ValueId dx);
  // Applies `op` only if `x` needs a gradient.
  void give(ValueId x, Op op);
  // Where a parameter's gradient goes; no_value for one that is frozen or absent.
  ValueId gradient_of(ValueId parameter);
  // The forward op that last wrote `value`, if it is a Kind.
  template <typename Kind>
  const Kind* maker_of(ValueId value) const {
    return makers_[value] < 0 ? nullptr : builder.graph.ops[makers_[value]].as<Kind>();
  }

  Builder& builder;

 private:
  void count_readers_up_to(ValueId y);
  void add_to_sum(ValueId x, ValueId dx);
  void apply_rule(int op, ValueId dy);

  // By forward value.
  std::vector<bool> differentiable_;
  std::vector<int> makers_, awaited_;
  std::vector<ValueId> sums_;

  std::vector<std::pair<ValueId, ValueId>> given_;  // a stack of values with one gradient each
};

}  // namespace convoy::ir
