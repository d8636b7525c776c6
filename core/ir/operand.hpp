#pragma once

#include <vector>

#include "core/ir/geometry.hpp"

namespace convoy::ir {

using ValueId = int;
inline constexpr ValueId no_value = -1;
// In an op's result: Builder::apply makes the value, in the size that the op's operands() state.
inline constexpr ValueId new_value = -2;

// What a value means to an op. Gradients flow through activations, and a check makes up and judges values by this.
enum class Content {
  activation,  // or its gradient
  saved,       // what an activation function's gradient reads
  weight,
  scale,
  offset,  // a bias, a shift or a mean
  variance,
  moments,
  group_moments,
  sums,
  log_sums,  // the logarithms of a softmax's divisors
  gradient,  // a parameter's, or a running statistic's update
  mask,
  choice,
  labels,   // a Label for each sample
  targets,  // f32 in every graph
  totals,
  bookkeeping,  // of the update
};

struct Operand {
  ValueId id = no_value;
  bool written = false;
  Content content = Content::activation;
  int samples = 0;                 // 0 if it is not laid out by sample
  int64_t per_sample = 0;          // elements; bits for a mask
  int64_t count = 0;               // of the whole, likewise
  Extent extent;                   // if it is laid out by sample
  const ValueId* field = nullptr;  // where the op holds `id`
};

using Operands = std::vector<Operand>;

inline Operand in(const ValueId& id, const Extent& extent, Content content = Content::activation) {
  return {id, false, content, extent.samples, extent.pixels() * extent.channels, extent.count(), extent, &id};
}

inline Operand in(const ValueId& id, int64_t count, Content content) {
  return {.id = id, .content = content, .count = count, .field = &id};
}

// Takes what in() takes.
template <typename... Size>
Operand out(const ValueId& id, const Size&... size) {
  Operand operand = in(id, size...);
  operand.written = true;
  return operand;
}

}  // namespace convoy::ir
