#pragma once

// Broadcasting, transposing and slicing are all a Gather. Its gradient, a Scatter, is summing and padding.

#include "core/ir/op.hpp"

namespace convoy::ir {

// Picks elements of one sample: for each index into the axes, in row-major order, the element at
// offset + sum(index * stride). A stride of 0 repeats. The other strides must nest, as those of a dense array do.
struct View {
  static constexpr size_t most_axes = 8;

  struct Axis {
    int64_t size = 1, stride = 0;
    bool operator==(const Axis&) const = default;
  };

  int64_t offset = 0;
  std::vector<Axis> axes;

  // With the fewest axes that pick the same elements.
  View simplified() const;
};

// `input` is what the view looks into, and `output` is what it picks.
struct ViewShape {
  Extent input, output;
  View view;
  bool shared = false;  // all samples look into one tensor of the real type, such as a parameter
};

struct Gather {
  ViewShape shape;
  ValueId x, y = new_value;

  static constexpr auto plain_name = "plain_gather";
  Operands operands() const;
  std::string describe() const;
  void backward(Backward& pass, ValueId dy);
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// Each element of `x` becomes the sum of the elements of `y` that the view takes from it.
struct Scatter {
  ViewShape shape;
  ValueId y, x = new_value;

  static constexpr auto plain_name = "plain_scatter";
  Operands operands() const;
  std::string describe() const;
  void backward(Backward& pass, ValueId dx);
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// Repeats `from` along each side on which it has a size of 1.
ViewShape broadcast_shape(const Extent& from, const Extent& to, bool shared = false);

}  // namespace convoy::ir
