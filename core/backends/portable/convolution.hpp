#pragma once

// What the portable convolutions share: the three passes in one form, and the ops that ride on a pass's result.

#include <optional>

#include "core/backends/variant.hpp"
#include "core/ir/plain.hpp"

namespace convoy::backends::portable {

using plain::launch_over;

enum class Pass { forward, data_gradient, weight_gradient };

// See kernels/portable/epilogue.cl.
struct Epilogue {
  Argument result = Tensor{};
  ValueId bias = no_value, addend = no_value, saved = no_value, mask = no_value;
  std::optional<Activation> activation, activation_gradient;

  bool writes_mask() const { return activation && mask != no_value; }
  void define_in(runtime::ProgramSource& source) const;
  Arguments arguments() const { return {Tensor{bias}, Tensor{addend}, Tensor{saved}, Tensor{mask}, result}; }
};

struct Convolution {
  Pass pass = Pass::forward;
  ConvShape shape;
  Argument a, b;  // x and the weights, dy and the weights, or dy and x
  Epilogue epilogue;
  ValueId dbias = no_value;
  const Moments* moments = nullptr;
  base::DType type = base::DType::f32;  // of the operands
  size_t op_count = 1;

  const Extent& source() const { return pass == Pass::data_gradient ? shape.output : shape.input; }
  const Extent& result() const { return pass == Pass::data_gradient ? shape.input : shape.output; }
  // A file of kernels/portable, with the defines of the type, the pass and the epilogue.
  runtime::ProgramSource program(const std::string& file) const;
};

// What a variant can take in besides the convolution itself.
struct Fusions {
  bool elementwise = false;
  bool mask = false;  // writing one, which also needs a multiple of 8 channels
  bool moments = false;
};

// The convolution at the head of a site in f32, bf16 or f16, with as many of the next ops as `fusions` allows.
std::optional<Convolution> find_convolution(const Site& site, const Fusions& fusions);

// Whether 32-bit indices are enough, with room for tiles that hang over the edge.
constexpr bool fits_short_index(int64_t count) { return count < (int64_t{15} << 27); }
bool fits_short_index(const ConvShape& shape);

bool is_gpu(const Site& site);

// The compute units to fill. Under `deterministic` it is the same on every device.
int units_to_fill(const Target& target);

// For kernels that only stream memory: a power of two.
int streaming_group_size(const runtime::Abilities& device);

}  // namespace convoy::backends::portable
