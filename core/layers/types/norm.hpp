#pragma once

#include "core/layers/layer.hpp"

namespace convoy::layers {

// What batch_norm and group_norm share: `eps`, and a scale ("weight") and a shift ("bias") for each channel.
class Norm : public Layer {
 public:
  static OptionRule eps_option() { return {"eps", OptionType::real, "added to the variance", false, 1e-5}; }

 protected:
  explicit Norm(const Setting& setting)
      : Layer(setting),
        channels(input.stored.channels),
        eps(setting.positive_real("eps")),
        scale(setting.declare({"weight", {channels}, ir::ParameterRole::bias_or_norm}, {.centre = 1})),
        shift(setting.declare({"bias", {channels}, ir::ParameterRole::bias_or_norm}, {})) {}

  int channels;
  double eps;
  int scale, shift;
};

}  // namespace convoy::layers
