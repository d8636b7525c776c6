#include "core/ir/geometry.hpp"

#include <fmt/core.h>

namespace convoy::ir {
namespace {

std::string pair_text(int h, int w) { return h == w ? std::to_string(h) : fmt::format("{},{}", h, w); }

}  // namespace

std::string text_of(const Extent& e) { return fmt::format("{}x{}x{}x{}", e.samples, e.height, e.width, e.channels); }

std::string text_of(const Window& w) {
  std::string text = fmt::format("{}x{}/{}", w.height, w.width, pair_text(w.stride_h, w.stride_w));
  if (w.pad_top != 0 || w.pad_left != 0) text += " pad " + pair_text(w.pad_top, w.pad_left);
  if (w.dilation_h != 1 || w.dilation_w != 1) text += " dilation " + pair_text(w.dilation_h, w.dilation_w);
  return text;
}

std::string text_of(const ConvShape& s) {
  return fmt::format("{} -> {}x{}x{} {}{}", text_of(s.input), s.output.height, s.output.width, s.output.channels,
                     text_of(s.window), s.groups > 1 ? fmt::format(" groups {}", s.groups) : "");
}

}  // namespace convoy::ir
