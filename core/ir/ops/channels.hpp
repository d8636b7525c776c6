#pragma once

#include "core/ir/op.hpp"

namespace convoy::ir {

// Channels [first, first + extent.channels) of a tensor with `whole_channels`.
struct SliceChannels {
  Extent extent;
  int whole_channels, first;
  ValueId whole, part = new_value;

  static constexpr auto plain_name = "plain_slice_channels";
  Operands operands() const { return {in(whole, extent.with_channels(whole_channels)), out(part, extent)}; }
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

struct JoinChannels {
  Extent extent;
  std::vector<ValueId> parts;
  std::vector<int> part_channels;
  ValueId whole = new_value;

  static constexpr auto plain_name = "plain_join_channels";
  Operands operands() const;
  std::string describe() const;
  void backward(Backward& pass, ValueId dy);
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// Channel c of `y` is channel (c + by) % channels of `x`, with `by` between 0 and the channels.
struct RotateChannels {
  Extent extent;
  int by;
  ValueId x, y = new_value;

  static constexpr auto plain_name = "plain_rotate_channels";
  Operands operands() const { return {in(x, extent), out(y, extent)}; }
  std::string describe() const;
  void backward(Backward& pass, ValueId dy);
  void plain(Recipe& recipe, const KernelContext& context) const;
};

}  // namespace convoy::ir
