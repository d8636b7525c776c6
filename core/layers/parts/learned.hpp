#pragma once

// Parameters that meet activations element by element, as a position embedding or a scale does.

#include "core/ir/ops/view.hpp"
#include "core/layers/parts/context.hpp"

namespace convoy::layers {

// A Node::lower with no input: each sample gets the elements that `view` picks from the parameter.
decltype(Node::lower) spreading(int parameter, const ir::View& view, base::ImageShape output);

// What the parameter holds: C values, C x H x W, or H x W x C.
enum class Spread { by_channel, channels_first, channels_last };

// The parameter as a tensor of the same shape as `like`.
TensorInfo spread(const LayerContext& layer, int parameter, const TensorInfo& like, Spread how);

}  // namespace convoy::layers
