#pragma once

#include <algorithm>

#include "core/backends/broadcasts.hpp"
#include "core/backends/window_defines.hpp"

namespace convoy::backends {

// Takes a site's leading ops one at a time, following one tensor (the tip) from op to op. A variant that fuses the
// run stores only the last tip, so an op that replaces the tip is taken only if nothing later needs the old one.
// Each call returns the op that it took, or null.
class OpRun {
 public:
  // An empty run takes any first op.
  explicit OpRun(const Site& site) : site_(site) {}

  size_t count() const { return count_; }
  ValueId tip() const { return tip_; }
  ValueId first_input() const { return first_input_; }

  template <typename T>
  const T* next() const {
    return site_.op<T>(count_);
  }

  // An op that turns its `input` into its `output`.
  template <typename T>
  const T* pass(ValueId T::*input, ValueId T::*output) {
    const T* op = next<T>();
    const bool loses_tip = count_ > 0 && tip_ != stored_ && site_.escapes(tip_, count_ + 1);
    if (op == nullptr || loses_tip || read(input) == nullptr) return nullptr;
    tip_ = op->*output;
    return op;
  }

  // An op that reads the tip and leaves it in place.
  template <typename T>
  const T* read(ValueId T::*input) {
    const T* op = next<T>();
    if (op == nullptr || (count_ > 0 && op->*input != tip_)) return nullptr;
    if (count_++ == 0) tip_ = first_input_ = op->*input;
    return op;
  }

  // The variant can store the present tip too, so a later op may replace it.
  void store_tip() { stored_ = tip_; }

  // Takes an Add and returns its other operand, or no_value.
  ValueId add() {
    const Add* sum = next<Add>();
    // A stored tip is not in memory before the launch ends.
    if (sum == nullptr || sum->a == sum->b || (sum->a == tip_ ? sum->b : sum->a) == stored_) return no_value;
    if (const Add* op = pass(&Add::a, &Add::y)) return op->b;
    const Add* op = pass(&Add::b, &Add::y);
    return op != nullptr ? op->a : no_value;
  }

  // Takes a Gather that spreads a parameter over the channels, with the Add of it. Returns the parameter, or no_value.
  ValueId bias(int channels) {
    const Gather* spread = next<Gather>();
    if (spread == nullptr || !spread->shape.shared || broadcast_channels(spread->shape) != channels) return no_value;
    return add_next_result(spread->y) ? spread->x : no_value;
  }

  // Takes a PoolGradient that only spreads another tensor over `extent`, with the Add of it.
  const PoolGradient* spread_add(const Extent& extent) {
    const auto* spread = next<PoolGradient>();
    const bool fits = spread != nullptr && spread->dy != tip_ && spread->shape.input == extent;
    return fits && only_skips_pixels(spread->shape) && add_next_result(spread->dx) ? spread : nullptr;
  }

  // Takes a Normalize of another tensor, with the Add of it.
  const Normalize* normalized_add(const Extent& extent) {
    const auto* norm = next<Normalize>();
    const bool fits = norm != nullptr && norm->x != tip_ && norm->x != stored_ && norm->extent == extent;
    return fits && add_next_result(norm->y) ? norm : nullptr;
  }

  // Takes an ActivateGradient that reads a mask.
  const ActivateGradient* masked_gradient() {
    const auto* op = next<ActivateGradient>();
    return op != nullptr && op->mask != no_value ? pass(&ActivateGradient::dy, &ActivateGradient::dx) : nullptr;
  }

 private:
  // Takes the next op, if the one after it adds its `result` to the tip, and takes that Add too.
  bool add_next_result(ValueId result) {
    const Add* sum = site_.op<Add>(count_ + 1);
    if (sum == nullptr || std::minmax(sum->a, sum->b) != std::minmax(tip_, result)) return false;
    if (site_.escapes(tip_, count_ + 2) || site_.escapes(result, count_ + 2)) return false;
    count_ += 2;
    tip_ = sum->y;
    return true;
  }

  const Site& site_;
  size_t count_ = 0;
  ValueId tip_ = no_value, first_input_ = no_value, stored_ = no_value;
};

// A field of an op that a run may not have taken.
template <typename T>
Tensor tensor_of(const T* op, ValueId T::*field) {
  return {op != nullptr ? op->*field : no_value};
}

// The ACTIVATION define for an Activate or ActivateGradient that a run may not have taken.
template <typename T>
int activation_code(const T* op) {
  return op != nullptr ? static_cast<int>(op->function) : -1;
}

}  // namespace convoy::backends
