// Multiplies each channel by a learned value, or everything by a constant.

#include "core/ir/ops/multiply.hpp"
#include "core/ir/ops/pointwise.hpp"
#include "core/layers/parts/conform.hpp"
#include "core/layers/parts/learned.hpp"

namespace convoy::layers {
namespace {

TensorInfo scale_by_channel(const LayerContext& layer, const ir::Parameter& parameter) {
  const int weight = layer.declare(parameter, {.centre = layer.real("init")});
  return combine<ir::Multiply>(layer, {spread(layer, weight, layer.input, Spread::by_channel), layer.input}, "Mul");
}

TensorInfo scale(const LayerContext& layer) {
  const base::ImageShape shape = layer.input.stored;
  if (!layer.has("by")) return scale_by_channel(layer, {"weight", {shape.channels}, ir::ParameterRole::bias_or_norm});
  if (layer.real("init") != 1) layer.fail("it has both 'by', a constant, and 'init', for a learned scale; give one");
  const double factor = layer.real("by");
  return layer.add({{layer.input},
                    layer.input,
                    [=](ir::Builder& builder, const Values& x) {
                      return builder.apply(ir::Pointwise{{.a = factor}, builder.extent(shape), x[0]});
                    },
                    [=](OnnxBuilder& onnx, const Names& x) {
                      return onnx.node("Mul", {x[0], onnx.scalar(static_cast<float>(factor))});
                    }});
}

TensorInfo layer_scale(const LayerContext& layer) {
  return scale_by_channel(layer, {"", {layer.input.stored.channels, 1, 1}});
}

}  // namespace

void list_scale(LayerTypes& types) {
  const OptionRule init{"init", OptionType::real, "where the learned values start", false, 1.0};
  const OptionRule by{"by", OptionType::real, "a constant, in place of learned values"};
  types.push_back({{"scale", "a learned factor for each channel, or a constant", {init, by}}, Takes::ordered, scale});
  types.push_back({{"layer_scale", "a learned scale with ConvNeXt's tensor", {init}}, Takes::images, layer_scale});
}

}  // namespace convoy::layers
