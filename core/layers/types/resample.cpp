// Layers that resize images, by PyTorch's definitions.

#include "core/ir/ops/resample.hpp"

#include "core/ir/ops/pool.hpp"
#include "core/layers/parts/context.hpp"

namespace convoy::layers {
namespace {

// What resizes one axis by multiplication: [outputs][inputs], or its transpose.
base::HostTensor resampling_matrix(ir::Resampling mode, int64_t inputs, int64_t outputs, bool transposed) {
  base::HostTensor matrix{transposed ? std::vector{inputs, outputs} : std::vector{outputs, inputs},
                          std::vector<float>(inputs * outputs)};
  for (int64_t to = 0; to < outputs; ++to) {
    for (int64_t from = 0; from < inputs; ++from) {
      matrix.values[transposed ? from * outputs + to : to * inputs + from] =
          static_cast<float>(ir::resampling_weight(mode, from, inputs, to, outputs));
    }
  }
  return matrix;
}

std::string resample_in_onnx(OnnxBuilder& onnx, const std::string& x, ir::Resampling mode, base::ImageShape input,
                             base::ImageShape output) {
  if (mode != ir::Resampling::area) {
    const bool nearest = mode == ir::Resampling::nearest;
    const std::string sizes = onnx.node(
        "Concat", {onnx.node("Shape", {x}, {{"end", int64_t{2}}}), onnx.integers({2}, {output.height, output.width})},
        {{"axis", int64_t{0}}});
    return onnx.node("Resize", {x, "", "", sizes},
                     {{"mode", std::string(nearest ? "nearest" : "linear")},
                      {"coordinate_transformation_mode", std::string(nearest ? "asymmetric" : "half_pixel")},
                      {"nearest_mode", std::string("floor")}});
  }
  if (output.count() == output.channels) return onnx.node("GlobalAveragePool", {x});
  const std::string columns = onnx.constant(resampling_matrix(mode, input.width, output.width, true));
  const std::string rows = onnx.constant(resampling_matrix(mode, input.height, output.height, false));
  return onnx.node("MatMul", {rows, onnx.node("MatMul", {x, columns})});
}

TensorInfo resample(const LayerContext& layer, ir::Resampling mode, int64_t height, int64_t width) {
  const base::ImageShape input = layer.input.stored, output = layer.output_shape(input.channels, height, width);
  if (input == output) return layer.input;
  return layer.add(
      {{layer.input},
       {output},
       [=](ir::Builder& builder, const Values& x) {
         if (mode == ir::Resampling::area && output.count() == output.channels) {
           const ir::Window whole{input.height, input.width, input.height, input.width};
           return builder.apply(
               ir::Pool{{ir::PoolKind::average, builder.extent(input), builder.extent(output), whole}, x[0]});
         }
         return builder.apply(ir::Resample{{mode, builder.extent(input), builder.extent(output)}, x[0]});
       },
       [=](OnnxBuilder& onnx, const Names& x) { return resample_in_onnx(onnx, x[0], mode, input, output); }});
}

TensorInfo adaptive_avg_pool(const LayerContext& layer) {
  const std::array<int, 2> size = layer.size("size");
  return resample(layer, ir::Resampling::area, size[0], size[1]);
}

TensorInfo upsample(const LayerContext& layer) {
  if (layer.has("scale") == layer.has("size")) layer.fail("it needs either 'scale' or 'size'");
  const auto mode = layer.choice("mode") == "nearest" ? ir::Resampling::nearest : ir::Resampling::bilinear;
  const std::array<int, 2> given = layer.size(layer.has("size") ? "size" : "scale");
  const base::ImageShape unit = layer.has("size") ? base::ImageShape{} : layer.input.stored;
  return resample(layer, mode, int64_t{given[0]} * unit.height, int64_t{given[1]} * unit.width);
}

}  // namespace

void list_resample(LayerTypes& types) {
  types.push_back(
      {{"upsample",
        "resizes images",
        {{"scale", OptionType::size, "how many times larger the output is"},
         {"size", OptionType::size, "the output's size, in place of a scale"},
         {"mode", OptionType::choice, "how pixels are found", false, std::string("nearest"), {"nearest", "bilinear"}}}},
       Takes::images,
       upsample});
  types.push_back({{"adaptive_avg_pool",
                    "averages images of any size down, or up, to one size",
                    {{"size", OptionType::size, "the output's size", true}}},
                   Takes::images,
                   adaptive_avg_pool});
}

}  // namespace convoy::layers
