// Normalises each channel over the micro-batch, or over the whole batch when synchronised.

#include "core/ir/ops/batch_norm.hpp"

#include <fmt/core.h>

#include "core/layers/parts/norm.hpp"

namespace convoy::layers {
namespace {

BatchNorm declare_batch_norm(const LayerContext& layer) {
  const Norm norm = Norm::declare(layer, layer.boolean("scale"));
  const bool frozen = layer.model.is_frozen(layer.path);
  const double momentum = layer.real("momentum");
  if (momentum < 0 || momentum > 1) layer.fail(fmt::format("momentum must be from 0 to 1, not {}", momentum));
  const auto statistic = [&](const char* name, double start) {
    return layer.declare({name, {norm.shape.channels}, ir::ParameterRole::running_statistic, 1, frozen, momentum},
                         {.centre = start});
  };
  return {norm, frozen, statistic("running_mean", 0), statistic("running_var", 1)};
}

ValueId moments_for(const BatchNorm& norm, ir::Builder& builder, ValueId x) {
  if (norm.frozen || !builder.mode.training) {
    const ir::LoadMoments load{norm.shape.channels, builder.master(norm.mean), builder.master(norm.variance)};
    return builder.mode.training ? builder.apply(load) : builder.prepare(load);
  }
  const ValueId moments = builder.apply(ir::Moments{builder.extent(norm.shape), x});
  if (builder.mode.sync_batch_norm) builder.apply(ir::Exchange{ir::Exchange::Merge::moments, moments});
  return moments;
}

std::string batch_norm_in_onnx(OnnxBuilder& onnx, const BatchNorm& norm, const std::string& x) {
  return onnx.node("BatchNormalization",
                   {x, onnx.parameter(norm.scale), onnx.parameter(norm.shift), onnx.parameter(norm.mean),
                    onnx.parameter(norm.variance)},
                   {{"epsilon", static_cast<float>(norm.eps)}});
}

TensorInfo batch_norm(const LayerContext& layer) {
  const BatchNorm norm = declare_batch_norm(layer);
  return layer.add({{layer.input},
                    layer.input,
                    [=](ir::Builder& builder, const Values& x) { return norm.lower(builder, x[0]); },
                    [=](OnnxBuilder& onnx, const Names& x) { return batch_norm_in_onnx(onnx, norm, x[0]); }});
}

}  // namespace

ValueId BatchNorm::lower(ir::Builder& builder, ValueId x) const {
  ir::Normalize normalize{builder.extent(shape), eps, x, moments_for(*this, builder, x), builder.master(scale),
                          builder.master(shift)};
  if (builder.mode.training) {
    normalize.mean_update = builder.gradient(mean);
    normalize.variance_update = builder.gradient(variance);
  }
  return builder.apply(normalize);
}

void list_batch_norm(LayerTypes& types) {
  const OptionRule momentum{"momentum", OptionType::real, "how far running statistics move in a step", false, 0.1};
  const OptionRule scale{"scale", OptionType::boolean, "whether the scale is learned, or stays at 1", false, true};
  types.push_back(
      {{"batch_norm", "normalises each channel over the micro-batch", {Norm::eps_option(), momentum, scale}},
       Takes::ordered,
       batch_norm});
}

}  // namespace convoy::layers
