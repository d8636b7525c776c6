#pragma once

#include "core/layers/parts/context.hpp"

namespace convoy::layers {

// What the norms share: `eps`, and a scale ("weight") and a shift ("bias") for each channel.
struct Norm {
  static OptionRule eps_option() { return {"eps", OptionType::real, "added to the variance", false, 1e-5}; }

  static Norm declare(const LayerContext& layer, bool learns_scale = true) {
    const base::ImageShape shape = layer.input.stored;
    return {
        shape, layer.positive_real("eps"),
        layer.declare({"weight", {shape.channels}, ir::ParameterRole::bias_or_norm, 1, !learns_scale}, {.centre = 1}),
        layer.declare({"bias", {shape.channels}, ir::ParameterRole::bias_or_norm}, {})};
  }

  base::ImageShape shape;
  double eps;
  int scale, shift;
};

// A frozen or inferring one uses its running statistics.
struct BatchNorm : Norm {
  ValueId lower(ir::Builder& builder, ValueId x) const;

  bool frozen;
  int mean, variance;
};

}  // namespace convoy::layers
