#pragma once

// The fixed set of ops. Conventions:
// - An op states its own geometry; a value is only storage, so reshaping is free.
// - Activations, their gradients and convolution weights have the graph's storage type (f32, bf16 or f64). All else
//   (biases, scales, moments, sums, parameter gradients, totals) has its real type: f64 in an f64 graph, else f32.
// - Samples past StepState::live hold anything, NaN included. An op that sums over samples skips them by selection.
// - An op overwrites the whole of its outputs, and none but Exchange works in place. A field marked "optional" may be
//   no_value.

#include <string>
#include <variant>
#include <vector>

#include "core/ir/geometry.hpp"

namespace convoy::ir {

using ValueId = int;
inline constexpr ValueId no_value = -1;

struct Convolve {
  ConvShape shape;
  ValueId x, weight, bias /* optional */, y;
};

struct ConvDataGradient {
  ConvShape shape;
  ValueId dy, weight, dx;
};

struct ConvWeightGradient {
  ConvShape shape;
  ValueId x, dy, dweight, dbias /* optional */;
};

// The order is that of ACTIVATION_* in kernels/common/activation.cl.
enum class Activation { relu, relu6, leaky_relu, sigmoid, tanh, silu, gelu };

constexpr bool gradient_needs_input(Activation function) {
  return function == Activation::silu || function == Activation::gelu;
}

// `mask` (optional, u8, relu and relu6 only): bit i % 8 of byte i / 8 is set where element i passes a gradient.
struct Activate {
  Activation function;
  Extent extent;
  ValueId x, y, mask = no_value;
};

// Takes either `saved` (the forward op's x if gradient_needs_input, else its y) or `mask`.
struct ActivateGradient {
  Activation function;
  Extent extent;
  ValueId dy, saved, dx, mask = no_value;
};

struct Add {
  Extent extent;
  ValueId a, b, y;
};

// `choice` (optional, max only; u8, or i32 above 256 taps): for each output, the first tap that holds the maximum.
// A NaN wins. Padding never does, and it counts in an average. Global pooling is a window of the whole image.
// `picked` (optional, max only) gets the values at those taps of `source`, the input of the Normalize that made x.
struct Pool {
  PoolShape shape;
  ValueId x, y, choice = no_value, source = no_value, picked = no_value;
};

struct PoolGradient {
  PoolShape shape;
  ValueId dy, choice /* max only */, dx;
};

// `moments` is [3][channels]: the mean, the biased variance and the number of values (0, 0, 0 with no live sample).
struct Moments {
  Extent extent;
  ValueId x, moments;
};

// Running statistics as moments, for a frozen or inferring batch norm.
struct LoadMoments {
  int channels;
  ValueId running_mean, running_variance, moments;
};

// y = (x - mean) / sqrt(variance + eps) * scale + shift.
// The optional updates are the running statistics' "gradients", [channels + 1]: live * mean (or unbiased variance),
// then live itself. They are all 0 where the moments count fewer than two values.
struct Normalize {
  Extent extent;
  double eps;
  ValueId x, moments, scale, shift, y, mean_update = no_value, variance_update = no_value;
};

// `sums` is [2][channels]: of dy, and of dy * normalised x. The optional dshift and dscale get the same two rows.
struct NormalizeSums {
  Extent extent;
  double eps;
  ValueId dy, x, moments, sums, dscale = no_value, dshift = no_value;
};

// Without `sums` (optional), the moments are constants: dx = dy * scale / sqrt(variance + eps).
struct NormalizeGradient {
  Extent extent;
  double eps;
  ValueId dy, x, moments, scale, sums, dx;
};

// Not a kernel: the plan pauses here while the replicas merge `value` in place.
struct Exchange {
  enum class Merge { moments, sum } merge;
  ValueId value;
};

// A convolution's weight and bias with an inferring batch norm folded in. `weight` has the real type.
struct FoldNormalization {
  int channels;
  int64_t filter_size;
  double eps;
  ValueId weight, bias /* optional */, running_mean, running_variance, scale, shift, folded_weight, folded_bias;
};

// `moments` is [samples][groups][2]: the mean and the biased variance.
struct GroupNormalize {
  Extent extent;
  int groups;
  double eps;
  ValueId x, scale, shift, y, moments;
};

struct GroupNormalizeGradient {
  Extent extent;
  int groups;
  double eps;
  ValueId dy, x, moments, scale, dx /* optional */, dscale /* optional */, dshift /* optional */;
};

// Over channels.
struct Softmax {
  Extent extent;
  ValueId x, y;
};

struct SoftmaxGradient {
  Extent extent;
  ValueId dy, y, dx;
};

// Its own gradient. Keyed by StepState::random_key, `stream`, the sample's position in the epoch and the element.
struct Dropout {
  Extent extent;
  double rate;
  int stream;
  ValueId x, y;
};

// Channels [first, first + extent.channels) of a tensor with `whole_channels`.
struct SliceChannels {
  Extent extent;
  int whole_channels, first;
  ValueId whole, part;
};

struct JoinChannels {
  Extent extent;
  std::vector<ValueId> parts;
  std::vector<int> part_channels;
  ValueId whole;
};

// A copy between any two float types that may change the layout on the way.
struct Convert {
  enum class Order { keep, to_nchw, to_nhwc } order;
  Extent extent;
  ValueId x, y;
};

// Softmax and cross-entropy on scores [samples][classes] and a Label for each sample. Writes every Total.
struct CrossEntropy {
  int samples, classes;
  double label_smoothing;
  ValueId scores, labels, dscores, totals;
};

// A sample's loss is the mean over its outputs. Targets are f32 in every graph. Writes every Total.
struct SquaredError {
  int samples, outputs;
  ValueId y, targets, dy, totals;
};

// A user's kernel over `work_items` items. Its arguments are the inputs, the outputs and the StepState, in that order.
struct Custom {
  std::string label, source, kernel;
  int64_t work_items;
  std::vector<ValueId> inputs, outputs;
};

struct Op {
  std::variant<Convolve, ConvDataGradient, ConvWeightGradient, Activate, ActivateGradient, Add, Pool, PoolGradient,
               Moments, LoadMoments, Normalize, NormalizeSums, NormalizeGradient, Exchange, FoldNormalization,
               GroupNormalize, GroupNormalizeGradient, Softmax, SoftmaxGradient, Dropout, SliceChannels, JoinChannels,
               Convert, CrossEntropy, SquaredError, Custom>
      what;
  std::string layer;  // its path, as "4.body.1"

  template <typename T>
  const T* as() const {
    return std::get_if<T>(&what);
  }
};

// Neither list holds no_value or the StepState, which any op may read.
std::vector<ValueId> inputs_of(const Op& op);
std::vector<ValueId> outputs_of(const Op& op);

// The op's kind and geometry without its values, as "convolve 8x5x5x3 -> 3x3x4 3x3/1". Equal text, equal work.
std::string describe(const Op& op);

}  // namespace convoy::ir
