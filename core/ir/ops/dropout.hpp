#pragma once

#include <fmt/core.h>

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {

// Keyed by StepState::random_key, `stream`, the sample's position in the epoch and the element. No mask is stored: it
// is its own gradient, and draws the same numbers again.
struct Dropout {
  Extent extent;
  double rate;
  int stream;
  ValueId x, y = new_value;

  static constexpr auto plain_name = "plain_dropout";
  Operands operands() const { return {in(x, extent), out(y, extent)}; }
  std::string describe() const { return fmt::format("dropout {} rate {}", text_of(extent), rate); }
  void backward(Backward& pass, ValueId dy) { pass.give(x, Dropout{extent, rate, stream, dy}); }
  void plain(Recipe& recipe, const KernelContext& context) const {
    plain::append_elementwise(recipe, context, extent.count(), "dropout",
                              {Tensor{x}, Tensor{y}, Tensor{context.graph.state}},
                              {plain::as_long(extent.pixels() * extent.channels), stream, static_cast<float>(rate),
                               plain::as_real(context, rate < 1 ? 1 / (1 - rate) : 0)});
  }
};

}  // namespace convoy::ir
