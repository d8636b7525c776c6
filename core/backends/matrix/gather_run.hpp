#pragma once

// The ops that one launch of a forward or data-gradient tile can do:
//   [JoinChannels] Convolve, or ConvDataGradient [Gather of a bias, Add]
//   then [[PoolGradient that spreads an addend] Add | 2x2 max Pool]
//   then [Activate] [Moments [JoinMoments]], or [ActivateGradient] [NormalizeSums]
// or ConvDataGradient, a SliceChannels for each of two parts, [Scatter of a part to a bias's gradient].

#include "core/backends/matrix/band.hpp"

namespace convoy::backends::matrix {

struct GatherRun {
  size_t count = 0;
  const Convolve* forward = nullptr;
  const ConvDataGradient* backward = nullptr;
  ValueId source = no_value, result = no_value;
  ValueId second_part = no_value;  // of the forward pass's source, or of the data gradient's result
  int first_channels = 0;          // of the other part
  ValueId bias = no_value, addend = no_value;
  Window addend_spread;
  ValueId saved = no_value;  // what enters the activation, if it is stored; or what a smooth one's gradient reads
  const Pool* pool = nullptr;
  const Activate* activate = nullptr;
  const ActivateGradient* gradient = nullptr;
  const Moments* moments = nullptr;
  const JoinMoments* joined_moments = nullptr;
  const NormalizeSums* sums = nullptr;
  const SliceChannels* summed_part = nullptr;
  ValueId part_sums = no_value;

  const ConvShape& shape() const { return forward != nullptr ? forward->shape : backward->shape; }
  bool reads_saved() const { return gradient != nullptr && gradient->mask == no_value; }
  Pass pass() const { return forward != nullptr ? Pass::forward : Pass::data_gradient; }
  const Extent& extent() const { return forward != nullptr ? forward->shape.output : backward->shape.input; }
};

GatherRun match_gather(const Site& site);

}  // namespace convoy::backends::matrix
