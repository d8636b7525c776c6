// While training, zeroes a share of the values, or of the samples, and scales up the rest.

#include "core/ir/ops/dropout.hpp"

#include <fmt/core.h>

#include "core/ir/ops/drop_samples.hpp"
#include "core/layers/parts/context.hpp"

namespace convoy::layers {
namespace {

double drop_rate(const LayerContext& layer) {
  const double rate = layer.real("rate");
  if (rate < 0 || static_cast<float>(rate) >= 1) {
    layer.fail(fmt::format("rate must be at least 0 and below 1, not {}", rate));
  }
  return rate;
}

template <typename Kind>
TensorInfo dropout(const LayerContext& layer) {
  return layer.add({{layer.input},
                    layer.input,
                    [rate = drop_rate(layer), shape = layer.input.stored](ir::Builder& builder, const Values& x) {
                      const int stream = builder.next_random_stream();
                      if (!builder.mode.training || rate == 0) return x[0];
                      return builder.apply(Kind{builder.extent(shape), rate, stream, x[0]});
                    }});
}

}  // namespace

void list_dropout(LayerTypes& types) {
  types.push_back(
      {{"dropout", "zeroes values at random while training", {{"rate", OptionType::real, "the share to zero", true}}},
       Takes::anything,
       dropout<ir::Dropout>});
  types.push_back({{"drop_path",
                    "zeroes whole samples at random while training",
                    {{"rate", OptionType::real, "the share to zero", true}}},
                   Takes::anything,
                   dropout<ir::DropSamples>});
}

}  // namespace convoy::layers
