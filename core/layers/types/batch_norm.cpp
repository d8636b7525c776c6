// Normalises each channel over the micro-batch, or over the whole batch when synchronised. A frozen or inferring one
// uses its running statistics.

#include "core/ir/ops/batch_norm.hpp"

#include <fmt/core.h>

#include "core/layers/norm.hpp"

namespace convoy::layers {
namespace {

struct BatchNorm : Norm {
  explicit BatchNorm(const LayerContext& layer) : Norm(layer), frozen(layer.model.is_frozen(layer.path)) {
    const double momentum = layer.real("momentum");
    if (momentum < 0 || momentum > 1) layer.fail(fmt::format("momentum must be from 0 to 1, not {}", momentum));
    const auto statistic = [&](const char* name, double start) {
      return layer.declare({name, {shape.channels}, ir::ParameterRole::running_statistic, 1, frozen, momentum},
                           {.centre = start});
    };
    mean = statistic("running_mean", 0);
    variance = statistic("running_var", 1);
  }

  ValueId moments_of(ir::Builder& builder, ValueId x) const {
    if (frozen || !builder.mode.training) {
      const ir::LoadMoments load{shape.channels, builder.master(mean), builder.master(variance)};
      return builder.mode.training ? builder.apply(load) : builder.prepare(load);
    }
    const ValueId moments = builder.apply(ir::Moments{builder.extent(shape), x});
    if (builder.mode.sync_batch_norm) builder.apply(ir::Exchange{ir::Exchange::Merge::moments, moments});
    return moments;
  }

  ValueId lower(ir::Builder& builder, ValueId x) const {
    ir::Normalize normalize{builder.extent(shape), eps, x, moments_of(builder, x), builder.master(scale),
                            builder.master(shift)};
    if (builder.mode.training) {
      normalize.mean_update = builder.gradient(mean);
      normalize.variance_update = builder.gradient(variance);
    }
    return builder.apply(normalize);
  }

  std::string to_onnx(OnnxBuilder& onnx, const std::string& x) const {
    return onnx.node("BatchNormalization",
                     {x, onnx.parameter(scale), onnx.parameter(shift), onnx.parameter(mean), onnx.parameter(variance)},
                     {{"epsilon", static_cast<float>(eps)}});
  }

  bool frozen;
  int mean, variance;
};

TensorInfo batch_norm(const LayerContext& layer) {
  const BatchNorm norm(layer);
  return layer.add({{layer.input},
                    layer.input,
                    [=](ir::Builder& builder, const Values& x) { return norm.lower(builder, x[0]); },
                    [=](OnnxBuilder& onnx, const Names& x) { return norm.to_onnx(onnx, x[0]); }});
}

}  // namespace

void list_batch_norm(LayerTypes& types) {
  const OptionRule momentum{"momentum", OptionType::real, "how far running statistics move in a step", false, 0.1};
  types.push_back({{"batch_norm", "normalises each channel over the micro-batch", {Norm::eps_option(), momentum}},
                   Takes::ordered,
                   batch_norm});
}

}  // namespace convoy::layers
