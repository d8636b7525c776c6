#pragma once

#include "core/layers/context.hpp"

namespace convoy::layers {

// What the norms share: `eps`, and a scale ("weight") and a shift ("bias") for each channel.
struct Norm {
  static OptionRule eps_option() { return {"eps", OptionType::real, "added to the variance", false, 1e-5}; }

  explicit Norm(const LayerContext& layer)
      : shape(layer.input.stored),
        eps(layer.positive_real("eps")),
        scale(layer.declare({"weight", {shape.channels}, ir::ParameterRole::bias_or_norm}, {.centre = 1})),
        shift(layer.declare({"bias", {shape.channels}, ir::ParameterRole::bias_or_norm}, {})) {}

  base::ImageShape shape;
  double eps;
  int scale, shift;
};

}  // namespace convoy::layers
