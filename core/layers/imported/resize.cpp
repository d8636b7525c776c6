// ONNX's Resize. PyTorch's usual modes have a kernel. Any other is a constant matrix along each axis.

#include <algorithm>
#include <cmath>

#include "core/ir/ops/resample.hpp"
#include "core/layers/imported/call.hpp"
#include "core/layers/imported/primitives.hpp"

namespace convoy::layers::imported {
namespace {

struct Stretch {
  double inputs, outputs, scale;

  bool is_exact() const { return std::abs(inputs * scale - outputs) < 1e-4; }
};

struct Resizing {
  explicit Resizing(const Call& call)
      : mode(call.text("mode", "nearest")),
        coordinates(call.text("coordinate_transformation_mode", "half_pixel")),
        rounding(call.text("nearest_mode", "round_prefer_floor")),
        cubic(call.real("cubic_coeff_a", -0.75F)),
        antialias(call.integer("antialias") != 0),
        drops_outside(call.integer("exclude_outside") != 0) {
    base::require(coordinates == "asymmetric" || coordinates == "align_corners" || coordinates.ends_with("half_pixel"),
                  "its coordinate mode '" + coordinates + "' is not supported");
  }

  std::optional<ir::Resampling> kernel_for(const Stretch& axis) const {
    if (!axis.is_exact() || antialias) return std::nullopt;
    if (mode == "nearest" && coordinates == "asymmetric" && rounding == "floor") return ir::Resampling::nearest;
    if (mode != "linear" || coordinates == "asymmetric" || axis.outputs == 1) return std::nullopt;
    return coordinates == "align_corners" ? ir::Resampling::aligned_bilinear : ir::Resampling::bilinear;
  }

  double place_of(double output, const Stretch& axis) const {
    if (coordinates == "asymmetric") return output / axis.scale;
    if (axis.outputs == 1 && coordinates != "half_pixel") return 0;
    if (coordinates == "align_corners") return output * (axis.inputs - 1) / (axis.outputs - 1);
    return (output + 0.5) / axis.scale - 0.5;
  }

  double nearest_to(double place) const {
    if (rounding == "floor" || rounding == "ceil") return rounding == "floor" ? std::floor(place) : std::ceil(place);
    return rounding == "round_prefer_floor" ? std::ceil(place - 0.5) : std::floor(place + 0.5);
  }

  double weight_at(double d) const {
    if (mode == "linear") return std::max(1 - d, 0.0);
    if (d < 1) return ((cubic + 2) * d - (cubic + 3)) * d * d + 1;
    return d < 2 ? cubic * (((d - 5) * d + 8) * d - 4) : 0;
  }

  // One output's share of each input.
  Numbers weights_of(double output, const Stretch& axis) const {
    Numbers weights(static_cast<size_t>(axis.inputs));
    const double place = place_of(output, axis), width = antialias ? std::max(1 / axis.scale, 1.0) : 1;
    const auto at = [&](double input) -> double& {
      return weights[static_cast<size_t>(std::clamp(input, 0.0, axis.inputs - 1))];
    };
    if (mode == "nearest") {
      at(nearest_to(place)) = 1;
      return weights;
    }
    double total = 0;
    for (int64_t tap = std::llround(place - 2 * width); tap <= std::llround(place + 2 * width); ++tap) {
      const auto input = static_cast<double>(tap);
      if (drops_outside && (input < 0 || input >= axis.inputs)) continue;
      const double weight = weight_at(std::abs(input - place) / width);
      at(input) += weight;
      total += weight;
    }
    for (double& weight : weights) weight /= total;
    return weights;
  }

  std::string mode, coordinates, rounding;
  double cubic;
  bool antialias, drops_outside;
};

std::vector<Stretch> stretches_of(const Call& call) {
  std::vector<Stretch> stretches;
  for (const int64_t size : call.file_shape(call[0]))
    stretches.push_back({static_cast<double>(size), static_cast<double>(size), 1});
  const bool by_size = call.has(3);
  const Numbers given = call.to.numbers(call[by_size ? 3 : 2]);
  const Shape axes = call.attribute("axes", identity(stretches.size()));
  base::require(given.size() == axes.size() && call.text("keep_aspect_ratio_policy", "stretch") == "stretch",
                "it needs a scale or a size for each axis, and must stretch to them");
  for (size_t i = 0; i < axes.size(); ++i) {
    Stretch& axis = stretches[checked_axis(axes[i], stretches.size())];
    axis.scale = by_size ? given[i] / axis.inputs : given[i];
    axis.outputs = by_size ? std::floor(given[i]) : std::floor(static_cast<float>(axis.inputs * given[i]));
    base::require(axis.inputs >= 1 && axis.outputs >= 1 && axis.outputs < 0x1p31, "its output is empty or too large");
    if (axis.scale != 1) call.axis(call[0], axes[i]);
  }
  return stretches;
}

Tensor resize(Call& call) {
  const Resizing resizing(call);
  const std::vector<Stretch> axes = stretches_of(call);
  Tensor x = call[0];
  if (std::ranges::all_of(axes, [](const Stretch& axis) { return axis.scale == 1; })) return x;
  if (axes.size() == 4 && x.shape()[0] == 1 && axes[0].scale == 1 && axes[1].scale == 1) {
    if (const auto mode = resizing.kernel_for(axes[2]); mode && mode == resizing.kernel_for(axes[3])) {
      const TensorInfo input = call.to.image(x, false);
      const Shape sizes{std::llround(axes[2].outputs), std::llround(axes[3].outputs), input.stored.channels};
      return from_image(call.to.add({input}, image_shape(sizes), [=](auto& builder, auto& extent, auto& values) {
        return ir::Resample{{*mode, builder.extent(input.stored), extent}, values[0]};
      }));
    }
  }
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].scale == 1) continue;
    call.to.spend(std::llround(axes[axis].inputs * axes[axis].outputs));
    Numbers matrix;
    for (int64_t output = 0; output < std::llround(axes[axis].outputs); ++output) {
      const Numbers row = resizing.weights_of(static_cast<double>(output), axes[axis]);
      matrix.insert(matrix.end(), row.begin(), row.end());
    }
    x = mix(call.to, x, axis, matrix);
  }
  return x;
}

}  // namespace

void list_resize_rules(Rules& rules) { rules["Resize"] = resize; }

}  // namespace convoy::layers::imported
