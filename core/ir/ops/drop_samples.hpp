#pragma once

#include <fmt/core.h>

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {

// A Dropout that draws one number for each sample.
struct DropSamples {
  Extent extent;
  double rate;
  int stream;
  ValueId x, y = new_value;

  static constexpr auto plain_name = "plain_drop_samples";
  Operands operands() const { return {in(x, extent), out(y, extent)}; }
  std::string describe() const { return fmt::format("drop_samples {} rate {}", text_of(extent), rate); }
  void backward(Backward& pass, ValueId dy) { pass.give(x, DropSamples{extent, rate, stream, dy}); }
  void plain(Recipe& recipe, const KernelContext& context) const {
    plain::append_elementwise(recipe, context, extent.count(), "drop_samples",
                              {Tensor{x}, Tensor{y}, Tensor{context.graph.state}},
                              {plain::as_long(extent.pixels() * extent.channels), stream, static_cast<float>(rate),
                               plain::as_real(context, 1 / (1 - rate))});
  }
};

}  // namespace convoy::ir
