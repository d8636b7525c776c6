#include "core/ir/ops/channels.hpp"

#include <fmt/core.h>

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {

std::string SliceChannels::describe() const {
  return fmt::format("slice_channels {} at {} of {}", text_of(extent), first, whole_channels);
}

void SliceChannels::plain(Recipe& recipe, const KernelContext& context) const {
  plain::append_elementwise(recipe, context, extent.count(), "copy_channels", {Tensor{whole}, Tensor{part}},
                            {extent.channels, whole_channels, first, extent.channels, 0});
}

Operands JoinChannels::operands() const {
  Operands operands;
  for (size_t i = 0; i < parts.size(); ++i) operands.push_back(in(parts[i], extent.with_channels(part_channels[i])));
  operands.push_back(out(whole, extent));
  return operands;
}

std::string JoinChannels::describe() const {
  std::string text = "join_channels " + text_of(extent) + " from";
  for (const int channels : part_channels) text += fmt::format(" {}", channels);
  return text;
}

void JoinChannels::backward(Backward& pass, ValueId dy) {
  int first = extent.channels;
  for (size_t i = parts.size(); i-- > 0;) {
    first -= part_channels[i];
    pass.give(parts[i], SliceChannels{extent.with_channels(part_channels[i]), extent.channels, first, dy});
  }
}

void JoinChannels::plain(Recipe& recipe, const KernelContext& context) const {
  int first = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const int channels = part_channels[i];
    plain::append_elementwise(recipe, context, extent.rows() * channels, "copy_channels",
                              {Tensor{parts[i]}, Tensor{whole}}, {channels, channels, 0, extent.channels, first});
    first += channels;
  }
}

std::string RotateChannels::describe() const { return fmt::format("rotate_channels {} by {}", text_of(extent), by); }

void RotateChannels::backward(Backward& pass, ValueId dy) {
  pass.give(x, RotateChannels{extent, extent.channels - by, dy});
}

void RotateChannels::plain(Recipe& recipe, const KernelContext& context) const {
  const auto copy = [&](int count, int from, int to) {
    plain::append_elementwise(recipe, context, extent.rows() * count, "copy_channels", {Tensor{x}, Tensor{y}},
                              {count, extent.channels, from, extent.channels, to});
  };
  copy(extent.channels - by, by, 0);
  copy(by, 0, extent.channels - by);
}

}  // namespace convoy::ir
